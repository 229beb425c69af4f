// The calls that only read the ledger.
#include <fmt/core.h>

#include "jobs/ledger.hpp"
#include "support/hash.hpp"

namespace kernelcast::jobs {
namespace {

/// `summary_from` reads these columns by their numbers, so the two change together.
std::string select_summaries(std::string_view condition) {
  return fmt::format(
      "SELECT id, kernel_id, kernel_name, table_name, row_count, timeout_s, retries, priority, "
      "threads, memoize, state, submitted_s, rows_done, rows_failed, size_bytes, failure_kind, "
      "failure FROM jobs WHERE {} ORDER BY number",
      condition);
}

Summary summary_from(const Statement& row) {
  const auto small = [&](int column) { return static_cast<int>(row.integer(column)); };
  const Options options{row.is_null(5) ? std::nullopt : std::optional(row.real(5)), small(6),
                        small(7), small(8), small(9) != 0};
  Summary summary{.job = row.text(0),
                  .header = {row.text(1), row.text(2), row.text(3), row.integer(4), options},
                  .state = static_cast<State>(row.integer(10)),
                  .submitted_s = row.integer(11),
                  .rows_done = row.integer(12),
                  .rows_failed = row.integer(13),
                  .size_bytes = row.integer(14)};
  if (!row.is_null(15)) summary.failure = {static_cast<FailureKind>(row.integer(15)), row.text(16)};
  return summary;
}

}  // namespace

std::int64_t Ledger::number_of(const std::string& job) {
  if (database_) {
    Statement row(*database_, "SELECT number FROM jobs WHERE id = ? AND state BETWEEN ? AND ?", job,
                  State::running, State::cancelled);
    if (row.step()) return row.integer(0);
  }
  constexpr std::size_t most_quoted = 64;
  throw ArgumentError(
      fmt::format("there is no job {}; `kernelcast jobs` lists them", job.substr(0, most_quoted)));
}

Summary Ledger::summary(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t number = number_of(job);
  Statement row(*database_, select_summaries("number = ?").c_str(), number);
  row.step();
  return summary_from(row);
}

std::vector<Summary> Ledger::summaries(bool only_running) {
  const std::scoped_lock lock(mutex_);
  std::vector<Summary> summaries;
  if (!database_) return summaries;
  Statement row(*database_, select_summaries("state BETWEEN ? AND ?").c_str(), State::running,
                only_running ? State::running : State::cancelled);
  while (row.step()) summaries.push_back(summary_from(row));
  return summaries;
}

/// SQLite checks its own structure, but not what that holds.
Part Ledger::part_from(const Statement& row, Section section) {
  const ByteSpan data = row.blob(3);
  if (checksum_of(data) != static_cast<std::uint64_t>(row.integer(2))) {
    database_->throw_damaged("a part of this job fails its checksum");
  }
  return {section, row.integer(0), row.integer(1), Bytes::copy_of(data)};
}

std::vector<Part> Ledger::read(const Read& read) {
  constexpr std::size_t overhead_bytes = 256;
  const std::scoped_lock lock(mutex_);
  const std::int64_t number = number_of(read.job);
  Statement row(*database_,
                "SELECT start, length, checksum, data FROM parts "
                "WHERE job = ? AND section = ? AND start >= ? ORDER BY start",
                number, read.section, read.from);
  std::vector<Part> parts;
  for (std::size_t size_bytes = 0; size_bytes < delivery_bytes && row.step();) {
    size_bytes += parts.emplace_back(part_from(row, read.section)).data.size() + overhead_bytes;
  }
  return parts;
}

Buffer Ledger::read_whole(const std::string& job, Section section) {
  return join_parts(job, section, [this](const Read& next) { return read(next); });
}

Part Ledger::arguments_with(const std::string& job, std::int64_t row) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t number = number_of(job);
  Statement found(*database_,
                  "SELECT start, length, checksum, data FROM parts "
                  "WHERE job = ? AND section = ? AND start <= ? ORDER BY start DESC LIMIT 1",
                  number, Section::arguments, row);
  if (!found.step() || row - found.integer(0) >= found.integer(1)) {
    database_->throw_damaged("some of this job's arguments are missing");
  }
  return part_from(found, Section::arguments);
}

std::vector<Range> Ledger::unfinished_rows(const std::string& job) {
  const std::int64_t rows = summary(job).header.rows;
  const std::scoped_lock lock(mutex_);
  Statement row(*database_,
                "SELECT start, length FROM parts WHERE job = ? AND section = ? ORDER BY start",
                number_of(job), Section::results);
  std::vector<Range> gaps;
  std::int64_t next = 0;
  for (; row.step(); next = row.integer(0) + row.integer(1)) {
    if (row.integer(0) > next) gaps.push_back({next, row.integer(0)});
  }
  if (next < rows) gaps.push_back({next, rows});
  return gaps;
}

}  // namespace kernelcast::jobs
