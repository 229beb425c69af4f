#include "simulator/model.hpp"

#include <algorithm>

#include "simulator/runners.hpp"

namespace kernelcast::simulator {
namespace {

bool mentions(const Failure& failure, std::string_view words) {
  return failure.message.find(words) != std::string::npos;
}

[[noreturn]] void reject(std::size_t number, const Failure& failure) {
  const bool blames = failure.kind == FailureKind::crashed || failure.kind == FailureKind::timeout;
  fail(blames ? Promise::contained : Promise::true_cause,
       fmt::format("wish {} failed with {}: {}", number, name_of(failure.kind), failure.message));
}

std::uint64_t fingerprint_of(const Failure& failure) {
  return mix(static_cast<std::uint64_t>(failure.kind), checksum_of(bytes_of(failure.message)));
}

}  // namespace

std::size_t Model::add(Wish wish) {
  std::vector<std::uint64_t> inputs;
  for (const std::size_t input : wish.inputs) {
    if (entries_[input].content) inputs.push_back(entries_[input].content->fingerprint());
  }
  const bool runs = inputs.size() == wish.inputs.size();
  Entry entry{std::move(wish)};
  const std::vector<Errand>& errands = entry.wish.errands;
  const bool is_map = entry.wish.kind == Wish::Kind::map;
  // A map's rows are stacked behind their number.
  std::vector<std::uint64_t> words(is_map ? 1 : 0, errands.size());
  for (const Errand errand : errands) {
    auto& answer = entry.answers.emplace_back();
    if (runs && (errand.conduct == Conduct::sound || errand.conduct == Conduct::crashes_once)) {
      answer = words.emplace_back(answer_to(errand, inputs));
    }
  }
  if (std::ranges::count(entry.answers, std::optional<std::uint64_t>()) == 0) {
    const bool large = !is_map && errands.front().large != 0;
    entry.content = Content::of(words, large ? wire::large_value_bytes : 0);
  }
  entries_.push_back(std::move(entry));
  return entries_.size() - 1;
}

std::uint64_t Model::judge(std::size_t number, const detail::Ticket& ticket) {
  const Entry& entry = entries_[number];
  judge_runs(entry.wish);
  if (ticket.failure) {
    judge_failure(number, *ticket.failure);
    return fingerprint_of(*ticket.failure);
  }
  if (ticket.map) return judge_rows(number, ticket.map->plan.results());
  if (!entry.content) fail(Promise::right_result, fmt::format("wish {} can't succeed", number));
  if (!ticket.is_here()) return 0;
  if (ticket.stored && ticket.stored->lost) {
    judge_failure(number, *ticket.stored->lost);
  } else if (Content::of(ticket.payload()).fingerprint() != entry.content->fingerprint()) {
    fail(Promise::right_result, fmt::format("wish {} has a wrong result", number));
  }
  return 0;
}

std::uint64_t Model::judge_rows(std::size_t number, const detail::MapResults& results) {
  const Entry& entry = entries_[number];
  const Column& column = results.columns.front();
  if (column.rows() != std::ssize(entry.answers)) {
    fail(Promise::right_result, fmt::format("wish {} has {} rows", number, column.rows()));
  }
  std::uint64_t fingerprint = 0;
  for (std::size_t index = 0; index < entry.answers.size(); ++index) {
    const auto row = static_cast<std::int64_t>(index);
    if (const auto failed = results.failures.find(row); failed != results.failures.end()) {
      if (!earned(entry.wish, entry.wish.errands[index], failed->second)) {
        reject(number, detail::in_row(row, failed->second));
      }
      fingerprint = mix(fingerprint, index);
    } else if (ByteReader(column.slice(row, 1).data).get<std::uint64_t>() != entry.answers[index]) {
      fail(Promise::right_result, fmt::format("wish {} is wrong in row {}", number, row));
    }
  }
  return fingerprint;
}

void Model::judge_runs(const Wish& wish) {
  if (world_.facts.faults > 0 || wish.kind != Wish::Kind::task || wish.memoized) return;
  const Errand errand = wish.errands.front();
  const History& history = world_.facts.of(errand);
  if (history.workers_killed > wire::max_worker_losses) {
    fail(Promise::contained, fmt::format("a task killed {} workers", history.workers_killed));
  }
  const int most_starts = errand.conduct == Conduct::sound ? 1 : 1 + wish.options.retries;
  if (!world_.facts.values_were_lost && history.starts > most_starts) {
    fail(Promise::once, fmt::format("errand {} ran {} times", errand.salt, history.starts));
  }
}

void Model::judge_failure(std::size_t number, const Failure& failure) {
  const Facts& facts = world_.facts;
  if (closed_ == failure.kind) return;
  const bool blames_cluster = failure.kind == FailureKind::cluster;
  const bool forgets = world_.scenario.lineage_bytes < wire::max_lineage_bytes;
  if (blames_cluster &&
      (closed_ || facts.scheduler_depot_was_barred || (forgets && facts.values_were_lost))) {
    return;
  }
  std::vector<bool> is_ancestor(number + 1);
  is_ancestor[number] = true;
  for (std::size_t index = number + 1; index-- > 0;) {
    if (!is_ancestor[index]) continue;
    const Wish& wish = entries_[index].wish;
    if (blames_cluster ? facts.values_were_lost && may_not_repeat(wish)
                       : originates(wish, failure)) {
      return;
    }
    for (const std::size_t input : wish.inputs) is_ancestor[input] = true;
  }
  reject(number, failure);
}

bool Model::earned(const Wish& wish, Errand errand, const Failure& failure) const {
  const History& history = world_.facts.of(errand);
  if (failure.kind == FailureKind::kernel) {
    return errand.conduct == Conduct::raises && mentions(failure, errand.complaint());
  }
  if (failure.kind == FailureKind::timeout) return errand.conduct == Conduct::hangs;
  if (failure.kind != FailureKind::crashed) return false;
  if (mentions(failure, crash_message)) return history.crashes > wish.options.retries;
  return history.looks_guilty || (errand.conduct == Conduct::kills_worker &&
                                  history.workers_lost >= wire::max_worker_losses);
}

bool Model::originates(const Wish& wish, const Failure& failure) const {
  if (wish.kind == Wish::Kind::put) return false;
  if (failure.kind == FailureKind::cancelled) return wish.cancelled;
  if (failure.kind == FailureKind::compile) {
    return world_.scenario.kernels[wish.errands.front().kernel].fate == KernelPlan::Fate::declined;
  }
  return std::ranges::any_of(wish.errands,
                             [&](Errand errand) { return earned(wish, errand, failure); });
}

bool Model::may_not_repeat(const Wish& wish) const {
  if (wish.kind != Wish::Kind::task) return false;
  const History& history = world_.facts.of(wish.errands.front());
  return wish.cancelled || history.crashes > wish.options.retries || history.looks_guilty;
}

}  // namespace kernelcast::simulator
