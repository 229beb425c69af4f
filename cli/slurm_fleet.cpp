#include "cli/slurm_fleet.hpp"

#include <algorithm>

namespace kernelcast::cli::slurm {
namespace {

/// Slurm is asked soon after a change, and then ever more rarely. The scheduler tells of workers
/// that come and go in between.
constexpr std::chrono::seconds shortest_query_pause{2};
constexpr std::chrono::seconds longest_query_pause{60};
constexpr std::chrono::seconds probation{60};

}  // namespace

void Fleet::on_overview(const wire::activity::Overview& overview, Time now) {
  std::map<std::string, const wire::activity::Worker*> workers;
  for (const auto& worker : overview.workers) workers[worker.name] = &worker;
  bool one_is_idle = false;
  for (auto& [id, member] : members_) {
    const auto found = workers.find(worker_name_of(id));
    const bool was_present = std::exchange(member.present, found != workers.end());
    if (was_present && !member.present) ask_soon(now);
    if (!member.present) continue;
    const wire::activity::Worker& worker = *found->second;
    on_joined(id, now);
    if (now - *member.joined >= probation && !std::exchange(member.proven, true))
      failed_rounds_ = 0;
    slots_each_ = worker.slots;
    one_is_idle = one_is_idle || (worker.busy_slots == 0 && !worker.retiring);
  }

  const std::uint64_t wanted = overview.totals.wanted_slots;
  const std::uint64_t earlier = std::exchange(last_wanted_slots_, wanted);
  if (wanted > 0) last_queue_ = now;
  // A burst that the present workers clear in a moment is worth no job. Nor would another worker
  // help with tasks that an idle one isn't taking.
  short_of_slots_ = workers.empty() ? wanted : std::min(wanted, earlier);
  if (one_is_idle) short_of_slots_ = 0;
}

std::vector<FailedJob> Fleet::on_jobs(const std::vector<Job>& jobs, Time now) {
  knows_jobs_ = true;
  ask_later(now);

  std::map<JobId, std::string> endings;
  for (const auto& [id, member] : members_) endings[id];
  for (const Job& job : jobs) {
    if (const auto known = endings.find(job.id); known != endings.end()) {
      known->second = job.state;
      if (!plan_.sbatch.time_limit) time_limit_ = parse_time_limit(job.time_limit);
      if (slots_each_ == 0) slots_each_ = job.cpus;
    }
    if (job.ended()) continue;
    endings.erase(job.id);
    members_.try_emplace(job.id, Member{round_}).first->second.pending = job.state == "PENDING";
  }

  std::vector<FailedJob> failures;
  for (const auto& [id, state] : endings) {
    const Member member = members_.extract(id).mapped();
    if (on_ended(member, state)) failures.push_back({id, state, member.joined.has_value()});
  }
  return failures;
}

bool Fleet::on_ended(const Member& member, const std::string& state) {
  if (state == "CANCELLED" || state == "PREEMPTED") return false;
  if (member.joined && (state == "COMPLETED" || state == "TIMEOUT" || state.empty())) {
    if (member.round == round_) failed_rounds_ = 0;
    return false;
  }
  // Jobs that were submitted together fail together, which shows no more than one would.
  if (!member.proven && member.round == round_) {
    ++round_;
    ++failed_rounds_;
    wary_ = true;
  }
  return true;
}

void Fleet::on_submitted(JobId id, Time now) {
  members_[id] = {round_};
  ask_soon(now);
}

void Fleet::on_joined(JobId id, Time now) {
  Member& member = members_.at(id);
  member.pending = false;
  if (member.joined) return;
  member.joined = now;
  if (member.round == round_) wary_ = false;
}

void Fleet::on_trouble(Time now) {
  knows_jobs_ = false;
  ask_later(now);
}

void Fleet::on_pending_cancelled(Time now) {
  for (auto& [id, member] : members_) member.pending = false;
  knows_jobs_ = false;
  ask_soon(now);
}

void Fleet::ask_soon(Time now) {
  query_pause_ = shortest_query_pause;
  next_query_ = std::min(next_query_, now + query_pause_);
}

void Fleet::ask_later(Time now) {
  query_pause_ =
      std::clamp<Clock::duration>(2 * query_pause_, shortest_query_pause, longest_query_pause);
  next_query_ = now + query_pause_;
}

std::size_t Fleet::jobs_for_queue() const {
  if (short_of_slots_ == 0) return 0;
  const std::uint64_t needed = slots_each_ == 0 ? 1 : ((short_of_slots_ - 1) / slots_each_) + 1;
  const auto coming = static_cast<std::uint64_t>(
      std::ranges::count_if(members_, [](const auto& entry) { return !entry.second.joined; }));
  return needed - std::min(needed, coming);
}

std::size_t Fleet::jobs_to_submit() const {
  if (!knows_jobs_ || gave_up() || members_.size() >= plan_.workers) return 0;
  std::size_t count = plan_.workers - members_.size();
  if (plan_.grows) count = std::min(count, jobs_for_queue());
  if (!wary_) return count;
  const bool one_is_trying = std::ranges::any_of(
      members_, [&](const auto& entry) { return entry.second.round == round_; });
  return one_is_trying ? 0 : std::min<std::size_t>(count, 1);
}

bool Fleet::should_cancel_pending(Time now) const {
  return plan_.grows && knows_jobs_ && now - last_queue_ > plan_.idle_timeout &&
         std::ranges::any_of(members_, [](const auto& entry) { return entry.second.pending; });
}

std::set<JobId> Fleet::live() const {
  std::set<JobId> ids;
  for (const auto& [id, member] : members_) ids.insert(id);
  return ids;
}

}  // namespace kernelcast::cli::slurm
