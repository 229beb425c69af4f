#include "cli/job_upload.hpp"

#include "cli/cluster.hpp"
#include "cli/job_service.hpp"
#include "cli/output.hpp"
#include "job_format/rows.hpp"
#include "job_format/table_layout.hpp"

namespace kernelcast::cli {
namespace {

using jobs::Section;

/// Sends parts a few at a time.
class Uploader {
 public:
  Uploader(const JobService& service, std::string job)
      : service_(service), next_{.job = std::move(job)} {}

  void add(jobs::Part part) {
    if (size_bytes_ >= jobs::delivery_bytes) send();
    size_bytes_ += part.data.size();
    next_.parts.push_back(std::move(part));
  }

  void add(Section section, const Bytes& bytes) {
    for (std::size_t offset = 0; offset < bytes.size(); offset += jobs::part_bytes) {
      const ByteSpan part =
          bytes.span().subspan(offset, std::min(jobs::part_bytes, bytes.size() - offset));
      add({section, static_cast<std::int64_t>(offset), std::ssize(part), bytes.slice(part)});
    }
  }

  void finish(jobs::Header header) {
    next_.header = std::move(header);
    send();
  }

 private:
  void send() {
    service_.ask(next_);
    next_.parts_before += std::ssize(next_.parts);
    next_.parts.clear();
    size_bytes_ = 0;
  }

  const JobService& service_;
  jobs::Upload next_;
  std::size_t size_bytes_ = 0;
};

/// Refuses now what an attached map would refuse before it ran any row.
void check_call(NamedKernel& kernel, const DetachedTable& table, const TaskOptions& options) {
  const auto& remote = kernel.remote();
  std::vector<Column> no_rows;
  no_rows.reserve(remote->inputs().size());
  for (const Port& input : remote->inputs()) no_rows.emplace_back(input.type);
  kernel.session().map(remote, std::move(no_rows), 0, options);
  if (table.rows == 0) return;

  std::vector<ValueView> first_row;
  for (const Column& column : table.arguments.columns) {
    const bool differs =
        column.layout() == Layout::list ||
        (column.layout() == Layout::dense && remote->extents_depend_on_value(first_row.size()));
    if (differs) return;
    first_row.push_back(column.row(0));
  }
  remote->check_extents(first_row);
}

jobs::TableLayout layout_of(const DetachedTable& table) {
  jobs::TableLayout layout{static_cast<std::uint8_t>(table.start.delimiter), table.start.header_row,
                           table.start.header, table.arguments.decimal_comma};
  for (const auto& [part, given, column] : table.feeds) {
    if (!column) continue;
    layout.sources.push_back(
        {*column, part.port, part.is_field ? std::optional(part.offset_bytes) : std::nullopt});
  }
  return layout;
}

void upload(Uploader uploader, const Request& request, const Definition& definition,
            const DetachedTable& table) {
  const std::vector<Column>& columns = table.arguments.columns;
  uploader.add(Section::shared, jobs::pack_shared(columns));
  uploader.add(Section::kernel, Bytes(encode_kernel_file(definition)));
  uploader.add(Section::table, table.content);
  uploader.add(Section::layout, jobs::pack_layout(layout_of(table)));
  for (std::int64_t row = 0; row < table.rows;) {
    jobs::Part part = jobs::pack_arguments(columns, row, table.rows);
    row += part.count;
    uploader.add(std::move(part));
  }
  uploader.finish({definition.id.hex(), definition.name, request.table, table.rows,
                   jobs::Options::of(request.task_options)});
}

/// Frees the room of an upload that failed. The scheduler does so later if it can't be told now.
void withdraw(const JobService& service, const std::string& job) {
  try {
    service.ask(jobs::Delete{job});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the upload's error is the one to show.
  }
}

}  // namespace

void check_detachable(const Request& request) {
  required_cluster_file(request);
  if (!request.output) return;
  throw ArgumentError(
      "--detach writes no file; give -o to `kernelcast jobs wait JOB` or `kernelcast jobs fetch "
      "JOB`");
}

Exit detach(const Request& request, NamedKernel& kernel, const DetachedTable& table) {
  check_call(kernel, table, request.task_options);
  const JobService service(kernel.session());
  const std::string job = jobs::new_job_id();
  try {
    upload({service, job}, request, kernel.definition(), table);
  } catch (const ClusterError& error) {
    throw ClusterError(
        fmt::format("{}\n  if the job was accepted all the same, it is {}", error.what(), job));
  } catch (const Error& error) {
    withdraw(service, job);
    throw_failure({failure_of(error, FailureKind::argument).kind,
                   fmt::format("the job was not accepted: {}", error.what())});
  }
  print(request.json ? fmt::format("{{\"job\": \"{}\", \"kernel\": \"{}\", \"rows\": {}}}\n", job,
                                   kernel.definition().id.hex(), table.rows)
                     : job + '\n');
  return Exit::done;
}

}  // namespace kernelcast::cli
