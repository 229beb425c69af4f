// The jobs and their finished rows, in one SQLite file.
#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "job_format/rows.hpp"
#include "jobs/database.hpp"

namespace kernelcast::jobs {

/// Rows from `first` up to, but not including, `end`.
struct Range {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t rows() const { return end - first; }
};

/// Safe to use from many threads. A change is on disk when its call returns, and a call that throws
/// has changed nothing. An unknown job is an ArgumentError; other errors are as for a Database.
class Ledger {
 public:
  /// A missing file is made only for the first job, as most clusters never have one.
  explicit Ledger(std::filesystem::path path);

  void upload(const Upload& upload);
  void add_results(const std::string& job, std::span<const Finished> results);
  /// Leaves a job alone that isn't running.
  void end(const std::string& job, State state, const std::optional<Failure>& failure = {});
  /// Hides the job, if there is one. `sweep` frees its room.
  void remove(const std::string& job);
  /// Frees about so many parts' room, of deleted jobs and of uploads that stopped an hour ago.
  /// Returns whether there may be more to free.
  bool sweep(int parts);

  Summary summary(const std::string& job);
  /// Oldest first.
  std::vector<Summary> summaries(bool only_running = false);
  std::vector<Part> read(const Read& read);
  /// All the bytes of a section that has no rows.
  Buffer read_whole(const std::string& job, Section section);
  Part arguments_with(const std::string& job, std::int64_t row);
  std::vector<Range> unfinished_rows(const std::string& job);

 private:
  std::int64_t number_of(const std::string& job);
  void begin_upload(const std::string& job);
  std::int64_t insert(Statement& insertion, std::int64_t number, const Part& part);
  void start(std::int64_t number, const Header& header);
  Part part_from(const Statement& row, Section section);

  std::filesystem::path path_;
  std::mutex mutex_;
  std::optional<Database> database_;
};

}  // namespace kernelcast::jobs
