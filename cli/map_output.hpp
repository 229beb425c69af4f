// Where a map's results go, in which form, and what is said of its failures.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string_view>

#include "cli/commands.hpp"
#include "cli/map_report.hpp"
#include "cli/result_file.hpp"

namespace kernelcast::cli {

/// A map that has ended, or a detached one as far as it has come.
struct MapOutcome {
  const Table& table;
  const MapReport& report;
  std::span<const Feed> feeds;
  std::span<const Column> arguments;  ///< Only if `MapOutput::shows_arguments`.
  Results results;
  /// Without the rows that are merely unfinished.
  const std::map<std::int64_t, Failure>& failures;
};

class MapOutput {
 public:
  /// Checks -o, before any work is done. `request` outlives this.
  explicit MapOutput(const Request& request);

  /// Throws an ArgumentError if the file can't hold such results.
  void check_fits(std::span<const Port> ports) const;
  [[nodiscard]] bool shows_arguments() const { return request_.json || writes(Format::json); }
  void say_renamings(const MapReport& report) const;

  /// For --json, `members` come before the result's.
  [[nodiscard]] Exit write(const MapOutcome& outcome, std::string_view members) const;

  [[nodiscard]] bool writes(Format format) const { return file_ && file_->format() == format; }

 private:
  const Request& request_;
  std::optional<ResultFile> file_;
};

}  // namespace kernelcast::cli
