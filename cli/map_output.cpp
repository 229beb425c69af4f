#include "cli/map_output.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/json_writer.hpp"
#include "cli/npy_writer.hpp"

namespace kernelcast::cli {
namespace {

void report_failures(const Table& table, const std::map<std::int64_t, Failure>& failures,
                     bool in_npy) {
  if (failures.empty()) return;
  // A .npy file has no place for errors, so these lines are their only record.
  const std::size_t most = in_npy ? failures.size() : 3;
  std::string message =
      fmt::format("{} of {} failed{}", failures.size(), counted(table.rows(), "row"),
                  in_npy ? "; the .npy file holds NaN or 0 in their place" : "");
  std::size_t listed = 0;
  for (const auto& [row, failure] : failures) {
    if (listed++ == most) {
      message += "\n  the rest are in the output";
      break;
    }
    message += fmt::format("\n  {}, row {}: {}", table.text().name(),
                           table.row_number(static_cast<std::size_t>(row)), failure.message);
  }
  say(message);
}

}  // namespace

MapOutput::MapOutput(const Request& request)
    : request_(request), file_(ResultFile::at(request.output)) {}

void MapOutput::check_fits(std::span<const Port> ports) const {
  if (!writes(Format::npy)) return;
  if (ports.empty()) {
    throw ArgumentError("the kernel returns nothing for a .npy file to hold; use .csv or .json");
  }
  check_fits_npy(ports);
}

void MapOutput::say_renamings(const MapReport& report) const {
  if (!writes(Format::npy)) std::ranges::for_each(report.renamings(), say);
}

Exit MapOutput::write(const MapOutcome& outcome, std::string_view members) const {
  const auto& [table, report, feeds, arguments, results, failures] = outcome;
  const bool saved = file_ && file_->save([&] {
    return writes(Format::npy)    ? npy_of(results, RowAxis::first)
           : writes(Format::json) ? report.json(results, feeds, arguments) + '\n'
                                  : report.csv_file(results);
  });
  if (request_.json) {
    print(fmt::format(
        "{{{}, \"{}\": {}}}\n", members, saved ? "output" : "result",
        saved ? json_string(*request_.output) : report.json(results, feeds, arguments)));
  } else if (!saved) {
    print(report.csv(results));
  }
  report_failures(table, failures, saved && writes(Format::npy));
  if (file_ && !saved) return Exit::wrong_use;
  return failures.empty() ? Exit::done : Exit::failed;
}

}  // namespace kernelcast::cli
