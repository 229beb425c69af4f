// `kernelcast map`: a call for each row of a table.
#include <fmt/core.h>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/job_upload.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/map_output.hpp"
#include "cli/progress.hpp"
#include "cli/table_reader.hpp"
#include "client/bindable.hpp"
#include "kernel_registry/dimensions.hpp"
#include "support/files.hpp"

namespace kernelcast::cli {
namespace {

Bytes read_table_file(const Request& request) {
  std::error_code error;
  if (request.output && std::filesystem::equivalent(*request.output, request.table, error)) {
    throw ArgumentError(
        fmt::format("-o {} would replace the table itself; choose another name", *request.output));
  }
  return Bytes(read_file(request.table));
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

}  // namespace

Exit map_command(const Request& request) {
  if (request.detach) check_detachable(request);
  const MapOutput output(request);
  Bytes content = read_table_file(request);
  const TableText text(text_of(content.span()), request.table);
  if (!request.detach) content = {};
  NamedKernel kernel(request);
  detail::require_bound(kernel.definition());
  const Signature& signature = kernel.definition().signature;
  const std::vector<Port> inputs = inputs_of(signature);
  const std::vector<Port> ports = results_of(signature);
  kernel.require_names();
  output.check_fits(ports);

  std::vector<Feed> feeds =
      kernel.checking([&] { return read_named(signature, request.arguments); });
  const TableStart start = kernel.checking([&] {
    return match_columns(feeds, inputs, text, "add a column, or give all rows a value by NAME=ARG");
  });
  const Table table(text, start);
  TableArguments arguments = read_arguments(table, feeds, inputs);
  kernel.checking([&] { check_shared_extents(signature, arguments.columns); });
  // Unlike in an array, such a row can't change any other's result.
  if (const auto place = table.place_of_total()) {
    say(*place + ": this row may be a total, but it is run like the others");
  }
  const auto rows = static_cast<std::int64_t>(table.rows());
  if (request.detach) return detach(request, kernel, {content, start, feeds, arguments, rows});
  const MapReport report(table, ports, arguments.decimal_comma);
  output.say_renamings(report);

  std::vector<Column> read;
  if (output.shows_arguments()) read = copy_of(arguments.columns);
  const auto job = kernel.session().map(kernel.remote(), std::move(arguments.columns), rows,
                                        request.task_options);
  wait_with_progress(*job, rows);
  show_printed(job->output());
  const auto& [columns, failures] = job->rows();
  return output.write(
      {table, report, feeds, read, {ports, columns, rows, &failures}, failures},
      fmt::format(R"("kernel": "{}", "rows": {}, "failed": {}, "timing": {})",
                  kernel.definition().id.hex(), rows, failures.size(), json_of(job->timing())));
}

}  // namespace kernelcast::cli
