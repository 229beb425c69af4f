#include "jobs/sitting.hpp"

#include "client/printed.hpp"

namespace kernelcast::jobs {
namespace {

/// Splitting a run forgets the workers that it has taken down, so one that may have is left to the
/// scheduler for longer.
constexpr std::chrono::seconds patience_after_loss{60};

Column rows_of(const Column& column, std::int64_t first, std::int64_t count) {
  if (column.layout() == Layout::whole) return Column::whole(column.type(), column.row(0));
  Column rows(column.type());
  rows.append(column.slice(first, count), count);
  return rows;
}

std::vector<Finished> refused(Range range, const ArgumentError& error) {
  detail::MapResults results;
  for (std::int64_t row = 0; row < range.rows(); ++row) {
    results.failures.emplace(row, Failure{FailureKind::argument, error.what()});
  }
  return pack_results(results, range.first, range.rows(), "");
}

}  // namespace

Sitting::Sitting(detail::Session& session, Ledger& ledger, std::string job,
                 std::shared_ptr<detail::Completions> completions)
    : session_(session),
      ledger_(ledger),
      job_(std::move(job)),
      completions_(std::move(completions)),
      options_(ledger.summary(job_).header.options.for_tasks()),
      plan_(ledger.unfinished_rows(job_)),
      kernel_(session.registry().add(
          decode_kernel_file(ledger.read_whole(job_, Section::kernel).span()))),
      shared_(unpack_shared(ledger.read_whole(job_, Section::shared).span(), kernel_->inputs())) {
  for (std::size_t index = 0; index < shared_.size(); ++index) {
    if (!shared_[index]) continue;
    detail::MapOperand operand = std::move(*shared_[index]);
    session.share_if_large(operand);
    if (const auto* put = std::get_if<detail::ResultOf>(&operand)) {
      puts_.emplace(index, *put);
      shared_[index].emplace(kernel_->inputs()[index].type);
    } else {
      shared_[index] = std::get<Column>(std::move(operand));
    }
  }
}

void Sitting::load_arguments(std::int64_t row) {
  if (row >= loaded_.first && row < loaded_.end) return;
  const Part part = ledger_.arguments_with(job_, row);
  arguments_.clear();
  for (const Port& input : kernel_->inputs()) arguments_.emplace_back(input.type);
  unpack_arguments(part, shared_, arguments_);
  loaded_ = {part.first, part.first + part.count};
  row_bytes_ = part.data.size() / static_cast<std::size_t>(part.count);
}

std::vector<detail::MapOperand> Sitting::operands_of(Range range) const {
  std::vector<detail::MapOperand> operands;
  for (std::size_t index = 0; index < arguments_.size(); ++index) {
    if (const auto put = puts_.find(index); put != puts_.end()) {
      operands.emplace_back(put->second);
    } else {
      const Column& column = shared_[index] ? *shared_[index] : arguments_[index];
      operands.emplace_back(rows_of(column, range.first - loaded_.first, range.rows()));
    }
  }
  return operands;
}

std::vector<Finished> Sitting::start_runs() {
  const std::uint64_t slots = session_.slots();
  while (runs_.size() < Plan::runs_at_once(slots) && plan_.next_row()) {
    load_arguments(*plan_.next_row());
    const Range range = plan_.take(loaded_.end, row_bytes_, slots);
    try {
      auto map = session_.map_linked(kernel_, operands_of(range), range.rows(), options_,
                                     Clock::now(), /*as_one_piece=*/true);
      map->watch(completions_, ++last_tag_);
      runs_.emplace(last_tag_, Run{range, Clock::now(), std::move(map)});
    } catch (const ArgumentError& error) {
      // These rows have the same wrong extents, and the job's other rows may not.
      return refused(range, error);
    }
  }
  return {};
}

std::vector<Finished> Sitting::on_ended(std::uint64_t tag) {
  const auto found = runs_.find(tag);
  if (found == runs_.end() || !found->second.map->done()) return {};
  const auto [range, started, map, saw_loss] = std::move(runs_.extract(found).mapped());
  auto finished = pack_results(map->rows(), range.first, range.rows(), keep_printed(map->output()));
  std::size_t result_bytes = 0;
  for (const Finished& each : finished) result_bytes += each.part.data.size();
  plan_.on_done(range, map->timing().run, result_bytes);
  return finished;
}

void Sitting::watch_workers(Time now) {
  const std::uint64_t slots = session_.slots();
  const std::uint64_t former_slots = std::exchange(slots_, slots);
  if (slots >= former_slots && slots > 0) return;
  for (auto& [tag, run] : runs_) {
    run.saw_loss = true;
    if (slots == 0) run.started = now;
  }
}

void Sitting::split_overdue() {
  const Time now = Clock::now();
  watch_workers(now);
  const Time cutoff = now - Plan::patience;
  for (auto run = runs_.begin(); run != runs_.end() && run->second.started < cutoff;) {
    const bool spared = run->second.saw_loss && now - run->second.started < patience_after_loss;
    if (!spared && run->second.range.rows() > 1 && run->second.map->cancel()) {
      plan_.on_overdue(run->second.range);
      run = runs_.erase(run);
    } else {
      ++run;
    }
  }
}

std::string Sitting::keep_printed(std::string text) {
  constexpr std::size_t most_bytes = detail::Printed::most_bytes;
  if (printed_bytes_ > most_bytes) return "";
  const std::size_t room_bytes = most_bytes - printed_bytes_;
  printed_bytes_ += text.size();
  if (text.size() <= room_bytes) return text;
  return text.substr(0, room_bytes) + "\n[more was printed, and not kept]\n";
}

}  // namespace kernelcast::jobs
