// The calls that change the ledger. Those that only read it are in ledger_reading.cpp.
#include "jobs/ledger.hpp"

#include <fmt/core.h>

#include "jobs/schema.hpp"
#include "support/hash.hpp"

namespace kernelcast::jobs {
namespace {

constexpr const char* insert_part = "INSERT INTO parts VALUES (?, ?, ?, ?, ?, ?)";
constexpr std::size_t most_name_bytes = 4096;
constexpr std::size_t most_failure_bytes = 64 << 10;

void check_upload(const Upload& upload) {
  if (!is_job_id(upload.job)) throw FormatError("an upload has no valid ID for its job");
  for (const Part& part : upload.parts) {
    if (part.section >= Section::results || part.first < 0 || part.count < 1 ||
        std::cmp_greater(std::max(part.first, part.count), max_job_bytes) ||
        part.data.size() > max_row_bytes + part_bytes) {
      throw FormatError("an upload has an impossible part");
    }
    if (part.section != Section::kernel && part.section != Section::shared) continue;
    if (static_cast<std::size_t>(part.first) + part.data.size() > max_shared_bytes + part_bytes ||
        std::cmp_not_equal(part.count, part.data.size())) {
      throw FormatError("an upload has more than a running job may hold in memory");
    }
  }
  if (upload.header && upload.header->rows < 0) throw FormatError("a job has fewer than no rows");
}

}  // namespace

Ledger::Ledger(std::filesystem::path path) : path_(std::move(path)) {
  // A first job that found the disk full left an empty file, and there may still be no room.
  if (exists(path_) && file_size(path_) > 0) database_ = open_jobs_file(path_);
}

void Ledger::upload(const Upload& upload) {
  check_upload(upload);
  const std::scoped_lock lock(mutex_);
  if (!database_) database_ = open_jobs_file(path_);
  Transaction transaction(*database_);
  begin_upload(upload.job);
  Statement job(*database_,
                "SELECT number, state, uploaded_parts, size_bytes FROM jobs WHERE id = ?",
                upload.job);
  job.step();
  const std::int64_t number = job.integer(0);
  const auto state = static_cast<State>(job.integer(1));
  const std::int64_t parts = job.integer(2);
  std::int64_t size_bytes = job.integer(3);
  job.bind();
  if (state == State::deleted || parts < upload.parts_before) {
    throw ArgumentError("the job's upload was interrupted for too long; submit it again");
  }
  const bool repeated = state != State::uploading || parts > upload.parts_before;
  if (repeated) return;

  Statement insertion(*database_, insert_part);
  for (const Part& part : upload.parts) size_bytes += insert(insertion, number, part);
  if (std::cmp_greater(size_bytes, max_job_bytes)) {
    throw LimitError(fmt::format(
        "its table and arguments pass {} bytes, the most for a detached job", max_job_bytes));
  }
  Statement(*database_,
            "UPDATE jobs SET uploaded_parts = ?, size_bytes = ?, "
            "submitted_s = strftime('%s', 'now') WHERE number = ?",
            parts + std::ssize(upload.parts), size_bytes, number)
      .step();
  if (upload.header) start(number, *upload.header);
  transaction.commit();
}

void Ledger::begin_upload(const std::string& job) {
  Statement others(*database_, "SELECT count(*) FROM jobs WHERE id != ? AND state != ?", job,
                   State::deleted);
  if (others.step() && others.integer(0) >= max_jobs) {
    throw LimitError(fmt::format(
        "the scheduler keeps {} jobs, which is the most; see `kernelcast jobs delete`", max_jobs));
  }
  Statement(*database_, "INSERT OR IGNORE INTO jobs (id, state, submitted_s) VALUES (?, ?, 0)", job,
            State::uploading)
      .step();
}

std::int64_t Ledger::insert(Statement& insertion, std::int64_t number, const Part& part) {
  insertion
      .bind(number, part.section, part.first, part.count, checksum_of(part.data.span()), part.data)
      .step();
  return static_cast<std::int64_t>(part.data.size());
}

void Ledger::start(std::int64_t number, const Header& header) {
  const Options& options = header.options;
  Statement(*database_,
            "UPDATE jobs SET state = ?, kernel_id = ?, kernel_name = ?, table_name = ?, "
            "row_count = ?, timeout_s = ?, retries = ?, priority = ?, threads = ?, memoize = ? "
            "WHERE number = ?",
            header.rows == 0 ? State::done : State::running,
            header.kernel_id.substr(0, most_name_bytes),
            header.kernel_name.substr(0, most_name_bytes),
            header.table_name.substr(0, most_name_bytes), header.rows, options.timeout_s,
            options.retries, options.priority, options.threads, options.memoize, number)
      .step();
}

void Ledger::add_results(const std::string& job, std::span<const Finished> results) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t number = number_of(job);
  Transaction transaction(*database_);
  Statement insertion(*database_, insert_part);
  std::int64_t rows = 0;
  std::int64_t failed = 0;
  std::int64_t size_bytes = 0;
  for (const auto& [part, rows_failed] : results) {
    size_bytes += insert(insertion, number, part);
    rows += part.count;
    failed += rows_failed;
  }
  Statement(*database_,
            "UPDATE jobs SET rows_done = rows_done + ?1, rows_failed = rows_failed + ?2, "
            "size_bytes = size_bytes + ?3, "
            "state = CASE WHEN rows_done + ?1 = row_count THEN ?4 ELSE state END WHERE number = ?5",
            rows, failed, size_bytes, State::done, number)
      .step();
  transaction.commit();
}

void Ledger::end(const std::string& job, State state, const std::optional<Failure>& failure) {
  const std::scoped_lock lock(mutex_);
  const std::int64_t number = number_of(job);
  Transaction transaction(*database_);
  if (failure) {
    Statement(*database_,
              "UPDATE jobs SET failure_kind = ?, failure = ? WHERE number = ? AND state = ?",
              failure->kind, failure->message.substr(0, most_failure_bytes), number, State::running)
        .step();
  }
  Statement(*database_, "UPDATE jobs SET state = ? WHERE number = ? AND state = ?", state, number,
            State::running)
      .step();
  transaction.commit();
}

void Ledger::remove(const std::string& job) {
  const std::scoped_lock lock(mutex_);
  if (!database_) return;
  Transaction transaction(*database_);
  Statement(*database_, "UPDATE jobs SET state = ? WHERE id = ?", State::deleted, job).step();
  transaction.commit();
}

bool Ledger::sweep(int parts) {
  constexpr int pages_per_part = 8;
  constexpr int upload_patience_s = 3600;
  const std::scoped_lock lock(mutex_);
  if (!database_) return false;
  const auto count = [&](const char* sql, auto... parameters) {
    Statement statement(*database_, sql, parameters...);
    return statement.step() ? statement.integer(0) : 0;
  };
  Transaction transaction(*database_);
  Statement(*database_,
            "UPDATE jobs SET state = ? WHERE state = ? AND submitted_s < strftime('%s', 'now') - ?",
            State::deleted, State::uploading, upload_patience_s)
      .step();
  const std::int64_t number = count("SELECT number FROM jobs WHERE state = ?", State::deleted);
  const std::int64_t free_pages = count("PRAGMA freelist_count");
  if (number == 0) {
    database_->execute(fmt::format("PRAGMA incremental_vacuum({})", parts * pages_per_part));
  } else if (count("SELECT 1 FROM parts WHERE job = ?", number) == 0) {
    Statement(*database_, "DELETE FROM jobs WHERE number = ?", number).step();
  } else {
    Statement(*database_,
              "DELETE FROM parts WHERE rowid IN (SELECT rowid FROM parts WHERE job = ? LIMIT ?)",
              number, parts)
        .step();
  }
  const bool advanced = number != 0 || count("PRAGMA freelist_count") < free_pages;
  transaction.commit();
  return advanced;
}

}  // namespace kernelcast::jobs
