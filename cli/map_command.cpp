// `kernelcast map`: a call for each row of a table.
#include <algorithm>

#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/map_report.hpp"
#include "cli/npy_writer.hpp"
#include "cli/progress.hpp"
#include "cli/result_file.hpp"
#include "cli/table_reader.hpp"
#include "client/bindable.hpp"
#include "kernel_registry/dimensions.hpp"
#include "support/files.hpp"

namespace kernelcast::cli {
namespace {

TableText read_table_text(const Request& request) {
  std::error_code error;
  if (request.output && std::filesystem::equivalent(*request.output, request.table, error)) {
    throw ArgumentError(
        fmt::format("-o {} would replace the table itself; choose another name", *request.output));
  }
  return {text_of(read_file(request.table).span()), request.table};
}

/// Extents that no column has a say in would be wrong in every row, so they are wrong input.
void check_shared_extents(const Signature& signature, std::span<const Column> arguments) {
  std::vector<ValueView> first_row;
  for (const Column& column : arguments) {
    const bool has_a_say = column.type().rank > 0 || is_integer(column.type().element.kind);
    if (column.rows() == 0 || (has_a_say && column.layout() != Layout::whole)) return;
    first_row.push_back(column.row(0));
  }
  Dimensions(signature).solve(first_row);
}

std::vector<Column> copy_of(std::span<const Column> columns) {
  std::vector<Column> copies;
  for (const Column& column : columns) {
    copies.emplace_back(column.type());
    if (column.layout() == Layout::whole) continue;  // No report shows it.
    copies.back().append(column.slice(0, column.rows()), column.rows());
  }
  return copies;
}

void wait_with_progress(const detail::Job& job, std::int64_t rows) {
  ProgressBar bar(rows);
  if (!bar.on_terminal()) return;
  while (!job.wait(std::chrono::milliseconds(100))) bar.update(job.rows_done());
}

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

Exit map_command(const Request& request) {
  const auto file = ResultFile::at(request.output);
  const auto writes = [&](Format format) { return file && file->format() == format; };
  const TableText text = read_table_text(request);
  NamedKernel kernel(request);
  detail::require_bound(kernel.definition());
  const Signature& signature = kernel.definition().signature;
  const std::vector<Port> inputs = inputs_of(signature);
  const std::vector<Port> ports = results_of(signature);
  kernel.require_names();
  if (ports.empty() && writes(Format::npy)) {
    throw ArgumentError("the kernel returns nothing for a .npy file to hold; use .csv or .json");
  }
  if (writes(Format::npy)) check_fits_npy(ports);

  std::vector<Feed> feeds =
      kernel.checking([&] { return read_named(signature, request.arguments); });
  const Table table(text, kernel.checking([&] {
    return match_columns(feeds, inputs, text, "add a column, or give all rows a value by NAME=ARG");
  }));
  TableArguments arguments = read_arguments(table, feeds, inputs);
  kernel.checking([&] { check_shared_extents(signature, arguments.columns); });
  // Unlike in an array, such a row can't change any other's result.
  if (const auto place = table.place_of_total()) {
    say(*place + ": this row may be a total, but it is run like the others");
  }
  const MapReport report(table, ports, arguments.decimal_comma);
  if (!writes(Format::npy)) std::ranges::for_each(report.renamings(), say);

  std::vector<Column> read;
  if (request.json || writes(Format::json)) read = copy_of(arguments.columns);
  const auto rows = static_cast<std::int64_t>(table.rows());
  const auto job = kernel.session().map(kernel.remote(), std::move(arguments.columns), rows,
                                        request.task_options);
  wait_with_progress(*job, rows);
  show_printed(job->output());
  const detail::MapResults& outcome = job->rows();
  const Results results{ports, outcome.columns, rows, &outcome.failures};

  const bool saved = file && file->save([&] {
    return writes(Format::npy)    ? npy_of(results, RowAxis::first)
           : writes(Format::json) ? report.json(results, feeds, read) + '\n'
                                  : report.csv_file(results);
  });
  if (request.json) {
    print(fmt::format(
        "{{\"kernel\": \"{}\", \"rows\": {}, \"failed\": {}, \"timing\": {}, \"{}\": {}}}\n",
        kernel.definition().id.hex(), rows, outcome.failures.size(), json_of(job->timing()),
        saved ? "output" : "result",
        saved ? json_string(*request.output) : report.json(results, feeds, read)));
  } else if (!saved) {
    print(report.csv(results));
  }
  report_failures(table, outcome.failures, saved && writes(Format::npy));
  if (file && !saved) return Exit::wrong_use;
  return outcome.failures.empty() ? Exit::done : Exit::failed;
}

}  // namespace kernelcast::cli
