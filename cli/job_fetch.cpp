#include "cli/job_fetch.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/job_report.hpp"
#include "client/printed.hpp"
#include "job_format/rows.hpp"
#include "job_format/table_layout.hpp"

namespace kernelcast::cli {
namespace {

using jobs::Section;

Table fetch_table(const jobs::Reader& reader, const jobs::Summary& summary,
                  const jobs::TableLayout& layout) {
  const Buffer content = join_parts(summary.job, Section::table, reader);
  Table table({text_of(content.span()), summary.header.table_name},
              {static_cast<char>(layout.delimiter), layout.header_row, layout.header});
  if (std::cmp_not_equal(table.rows(), summary.header.rows)) {
    throw FormatError("the job's table has another number of rows than the job");
  }
  return table;
}

std::vector<Feed> feeds_from(const jobs::TableLayout& layout, std::span<const Port> inputs,
                             const Table& table) {
  const std::vector<Part> parts = parts_of(inputs);
  std::vector<Feed> feeds;
  for (const auto& [column, input, offset_bytes] : layout.sources) {
    const auto field = std::ranges::find_if(parts, [&](const Part& part) {
      return part.port == input && part.is_field && part.offset_bytes == offset_bytes;
    });
    if (column >= table.columns() || input >= inputs.size() ||
        (offset_bytes && field == parts.end())) {
      throw FormatError("the job's table doesn't fit its kernel");
    }
    feeds.push_back({offset_bytes ? *field : whole_part(inputs, input), std::nullopt, column});
  }
  return feeds;
}

std::vector<Column> fetch_arguments(const jobs::Reader& reader, const jobs::Summary& summary,
                                    std::span<const Port> inputs) {
  jobs::Shared shared =
      jobs::unpack_shared(join_parts(summary.job, Section::shared, reader).span(), inputs);
  std::vector<Column> arguments;
  arguments.reserve(inputs.size());
  for (const Port& input : inputs) arguments.emplace_back(input.type);
  for_each_part(summary.job, Section::arguments, reader,
                [&](const jobs::Part& part) { unpack_arguments(part, shared, arguments); });
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    if (shared[index]) {
      arguments[index] = std::move(*shared[index]);
    } else if (arguments[index].rows() != summary.header.rows) {
      throw FormatError("some of the job's arguments are missing");
    }
  }
  return arguments;
}

Failure why_missing(const jobs::Summary& summary) {
  if (!summary.ended()) return {FailureKind::cancelled, "unfinished: the job is still running"};
  return {FailureKind::cancelled,
          summary.failure ? "unfinished: the job failed" : "unfinished: the job was cancelled"};
}

}  // namespace

Definition fetch_definition(const JobService& service, const std::string& job) {
  return decode_kernel_file(join_parts(job, Section::kernel, service.reader()).span());
}

Exit fetch_job(const JobService& service, const std::string& job, const MapOutput& output) {
  jobs::Summary summary = service.summary(job);
  if (summary.failure && summary.rows_done == 0) throw_failure(*summary.failure);
  const jobs::Reader reader = service.reader();
  const Signature signature = fetch_definition(service, job).signature;
  const std::vector<Port> inputs = inputs_of(signature);
  const std::vector<Port> ports = results_of(signature);
  output.check_fits(ports);
  const auto layout = jobs::unpack_layout(join_parts(job, Section::layout, reader).span());
  const Table table = fetch_table(reader, summary, layout);
  const std::vector<Feed> feeds = feeds_from(layout, inputs, table);
  const MapReport report(table, ports, layout.decimal_comma);
  output.say_renamings(report);
  std::vector<Column> arguments;
  if (output.shows_arguments()) arguments = fetch_arguments(reader, summary, inputs);

  const std::int64_t rows = summary.header.rows;
  jobs::Assembly assembly(ports);
  detail::Printed printed;
  for_each_part(job, Section::results, reader, [&](const jobs::Part& part) {
    if (part.count > rows - part.first) throw FormatError("the job has more results than rows");
    if (const std::string text = assembly.add(part); !text.empty()) printed.add(part.first, text);
  });
  if (assembly.rows_done() < summary.rows_done) {
    throw FormatError("some of the job's results are missing");
  }
  show_printed(printed.text());
  // More rows may have ended since the summary.
  const std::map<std::int64_t, Failure> failures = assembly.failures();
  summary.rows_done = assembly.rows_done();
  summary.rows_failed = std::ssize(failures);
  if (summary.rows_done == rows) summary.state = jobs::State::done;
  const detail::MapResults all = std::move(assembly).finish(rows, why_missing(summary));

  const Exit exit = output.write(
      {table, report, feeds, arguments, {ports, all.columns, rows, &all.failures}, failures},
      job_members(summary));
  if (summary.rows_done == rows) return exit;
  say(fmt::format("{}; the unfinished rows {}", job_sentence(summary),
                  output.writes(Format::npy) ? "hold NaN or 0" : "say so in the last column"));
  if (summary.failure) say(summary.failure->message);
  return summary.ended() ? std::max(exit, Exit::failed) : exit;
}

}  // namespace kernelcast::cli
