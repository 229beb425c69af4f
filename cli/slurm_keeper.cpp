#include "cli/slurm_keeper.hpp"

#include <csignal>
#include <sstream>

#include <unistd.h>

#include "cli/activity.hpp"
#include "support/host.hpp"
#include "support/log.hpp"

namespace kernelcast::cli::slurm {
namespace {

namespace activity = wire::activity;

constexpr std::size_t most_failures_kept = 3;
/// After so many, the keeper looks again at the queue and for a request to stop.
constexpr std::size_t most_submissions_at_once = 10;
/// A look at the cluster takes two calls of `Lookout::look`, with this pause after each.
constexpr std::chrono::milliseconds half_a_look{500};
constexpr activity::Query overview_query{.most_kernels = 0};

/// Asks without waiting, so that the keeper can be stopped while the scheduler is away.
class Lookout {
 public:
  explicit Lookout(const Folder& folder)
      : session_(detail::Session::connect(folder.cluster_file())) {}

  /// Asks on one call, and has the answer on a later one.
  std::optional<activity::Overview> look() {
    std::optional<wire::Message> reply;
    session_->registry().engine().tell([&](detail::Core& core) {
      if (!request_) {
        request_ = core.ask(wire::ActivityRequest{.body = activity::encode(overview_query)});
        return;
      }
      reply = core.take_reply(*request_);
      if (reply) request_.reset();
    });
    if (!reply) return std::nullopt;
    const auto* answer = std::get_if<wire::ActivityReply>(&*reply);
    if (answer == nullptr) throw ClusterError("the scheduler won't tell what it is doing");
    return activity::decode_report(answer->body.span()).overview;
  }

 private:
  std::unique_ptr<detail::Session> session_;
  std::optional<wire::RequestId> request_;
};

/// Blocks them, for `sigtimedwait`. One that is ignored, as under nohup, stays so.
sigset_t block_ending_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (number != SIGHUP || action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace

Keeper::Keeper(const Folder& folder, const Plan& plan)
    : folder_(folder),
      plan_(plan),
      fleet_(plan),
      record_{.host = host_name(), .workers = plan.workers, .grows = plan.grows} {}

std::vector<JobId> Keeper::begin() {
  const activity::Overview overview =
      ask_activity(*detail::Session::connect(folder_.cluster_file()), overview_query).overview;
  ask_slurm();
  fleet_.on_overview(overview, Clock::now());
  const auto options = prepare_submission(folder_, plan_, fleet_.time_limit());
  check_options(folder_.script(), options);
  const std::size_t count = std::min(fleet_.jobs_to_submit(), most_submissions_at_once);
  if (count == 0) {
    test_submission(folder_.script(), options);
    return {};
  }
  // Otherwise a Ctrl-C would leave jobs that nobody keeps.
  block_ending_signals();
  std::vector<JobId> ids{submit_one()};
  // The options are good, so what is refused from here on may pass, like a limit on queued jobs.
  try {
    while (ids.size() < count) ids.push_back(submit_one());
  } catch (const Error& error) {
    fleet_.on_trouble(Clock::now());
    note(error.what());
  }
  return ids;
}

bool Keeper::keep(const std::function<void()>& on_ready) {
  record_.pid = ::getpid();
  try {
    watch(on_ready);
  } catch (const ClusterError& error) {
    end("stopped", error.what(), Which::all);
  }
  return !fleet_.gave_up();
}

void Keeper::watch(const std::function<void()>& on_ready) {
  const sigset_t signals = block_ending_signals();
  const timespec pause{0, std::chrono::nanoseconds(half_a_look).count()};
  Lookout lookout(folder_);
  save();
  on_ready();
  while (!fleet_.gave_up()) {
    if (const auto overview = lookout.look()) {
      fleet_.on_overview(*overview, Clock::now());
      tend();
    }
    if (::sigtimedwait(&signals, nullptr, &pause) > 0) {
      return end("stopped", "it was told to by a signal", Which::all);
    }
    if (folder_.stop_is_requested()) {
      return end("stopped", "it was told to by `kernelcast slurm stop`", std::nullopt);
    }
  }
  end("failed",
      fmt::format("workers failed {} times in a row, so no more jobs are submitted. Mend the "
                  "cause, and run `kernelcast slurm start` again",
                  Fleet::most_failed_rounds),
      Which::pending);
}

void Keeper::tend() {
  try {
    const bool asks = fleet_.should_ask_slurm(Clock::now());
    if (asks) ask_slurm();
    if (fleet_.should_cancel_pending(Clock::now())) {
      for (const JobId id : cancel_jobs_of(folder_.script(), Which::pending)) {
        log::info("cancelled job {}, since no task waits for it", id);
      }
      fleet_.on_pending_cancelled(Clock::now());
    }
    const std::size_t count = std::min(fleet_.jobs_to_submit(), most_submissions_at_once);
    for (std::size_t done = 0; done < count; ++done) log::info("submitted job {}", submit_one());
    if (asks) note("");
  } catch (const Error& error) {
    fleet_.on_trouble(Clock::now());
    note(error.what());
  }
}

void Keeper::ask_slurm() {
  const std::vector<Job> jobs = jobs_of(folder_.script());
  const std::set<JobId> before = fleet_.live();
  for (const Job& job : jobs) {
    if (job.ended() && before.contains(job.id) &&
        folder_.end_of_log(job.id).find("joined as " + worker_name_of(job.id)) !=
            std::string::npos) {
      fleet_.on_joined(job.id, Clock::now());
    }
  }
  const std::vector<FailedJob> failures = fleet_.on_jobs(jobs, Clock::now());
  for (const FailedJob& job : failures) {
    if (record_.failures.size() == most_failures_kept) {
      record_.failures.erase(record_.failures.begin());
    }
    record_.failures.push_back(job);
  }
  if (!failures.empty()) {
    if (failures.size() > 1) log::warning("{} jobs failed", failures.size());
    std::istringstream lines(folder_.describe(failures.back()));
    for (std::string line; std::getline(lines, line);) log::warning("{}", line);
    save();
  }
  if (const auto live = fleet_.live(); live != before) folder_.remove_old_logs(live);
}

JobId Keeper::submit_one() {
  const JobId id =
      submit(folder_.script(), prepare_submission(folder_, plan_, fleet_.time_limit()));
  fleet_.on_submitted(id, Clock::now());
  return id;
}

void Keeper::note(const std::string& trouble) {
  if (std::exchange(record_.message, trouble) == trouble) return;
  if (!trouble.empty()) log::warning("will try again, since {}", trouble);
  save();
}

void Keeper::end(const std::string& state, const std::string& message,
                 std::optional<Which> to_cancel) {
  record_.state = state;
  record_.message = message;
  try {
    if (to_cancel) cancel_jobs_of(folder_.script(), *to_cancel);
  } catch (const Error& error) {
    record_.message +=
        fmt::format(". Run `kernelcast slurm stop` to cancel its jobs, since {}", error.what());
  }
  log::write(fleet_.gave_up() ? log::Level::error : log::Level::info,
             fmt::format("{}: {}", state, record_.message));
  save();
}

/// A full disk is no reason to abandon the jobs.
void Keeper::save() const {
  try {
    folder_.write(record_);
  } catch (const Error& error) {
    log::warning("{}", error.what());
  }
}

}  // namespace kernelcast::cli::slurm
