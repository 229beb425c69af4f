#include "cli/status_report.hpp"

#include <vector>

#include <fmt/format.h>

#include "cli/aligned.hpp"
#include "cli/json_writer.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::cli {
namespace {

/// Empty until there has been a large value.
std::string values_text(const Status& status) {
  Rows rows{{"LARGE VALUES", "IN MEMORY", "SPILLED", "SENT", "RECEIVED"}};
  const auto add = [&](const std::string& holder, const Status::Values& values) {
    const auto [memory, spilled, sent, received] = values;
    if (memory + spilled + sent + received == 0) return;
    rows.push_back({printable(holder), describe_size(memory), describe_size(spilled),
                    describe_size(sent), describe_size(received)});
  };
  add("the scheduler", status.values);
  for (const Status::Worker& worker : status.workers) add(worker.name, worker.values);
  return rows.size() == 1 ? "" : aligned(rows, 1) + '\n';
}

std::string json_of(const Status::Values& values) {
  return fmt::format(
      R"({{"memory_bytes": {}, "spilled_bytes": {}, "sent_bytes": {}, "received_bytes": {}}})",
      values.memory_bytes, values.spilled_bytes, values.sent_bytes, values.received_bytes);
}

}  // namespace

std::string status_text(const Status& status) {
  using std::to_string;
  Rows workers{
      {"WORKER", "CPU", "SLOTS", "DEFINITIONS", "COMPILATIONS", "CACHE LOADS", "TASKS DONE"}};
  for (const Status::Worker& worker : status.workers) {
    workers.push_back({printable(worker.name), printable(worker.cpu), to_string(worker.slots),
                       to_string(worker.definitions_received), to_string(worker.compilations),
                       to_string(worker.cache_loads), to_string(worker.tasks_done)});
  }
  constexpr std::size_t id_digits = 16;
  Rows kernels{{"KERNEL", "ID", "UPLOADS", "TASKS DONE"}};
  for (const Status::Kernel& kernel : status.kernels) {
    kernels.push_back({printable(kernel.name), printable(kernel.id.substr(0, id_digits)),
                       to_string(kernel.uploads), to_string(kernel.tasks_done)});
  }
  return fmt::format("{}\n{}\n{}Tasks: {} waiting, {} running, {} done, {} failed{}\n",
                     status.workers.empty() ? "No workers\n" : aligned(workers, 2),
                     status.kernels.empty() ? "No kernels\n" : aligned(kernels, 2),
                     values_text(status), status.tasks.waiting, status.tasks.running,
                     status.tasks.done, status.tasks.failed,
                     status.memoized == 0 ? "" : fmt::format(", {} memoized", status.memoized));
}

std::string status_json(const Status& status) {
  std::vector<std::string> workers;
  workers.reserve(status.workers.size());
  for (const Status::Worker& worker : status.workers) {
    workers.push_back(
        fmt::format(R"({{"name": {}, "cpu": {}, "slots": {}, "definitions_received": {}, )"
                    R"("compilations": {}, "cache_loads": {}, "tasks_done": {}, "values": {}}})",
                    json_string(worker.name), json_string(worker.cpu), worker.slots,
                    worker.definitions_received, worker.compilations, worker.cache_loads,
                    worker.tasks_done, json_of(worker.values)));
  }
  std::vector<std::string> kernels;
  kernels.reserve(status.kernels.size());
  for (const Status::Kernel& kernel : status.kernels) {
    kernels.push_back(fmt::format(R"({{"id": {}, "name": {}, "uploads": {}, "tasks_done": {}}})",
                                  json_string(kernel.id), json_string(kernel.name), kernel.uploads,
                                  kernel.tasks_done));
  }
  return fmt::format(R"({{"workers": [{}], "kernels": [{}], )"
                     R"("tasks": {{"waiting": {}, "running": {}, "done": {}, "failed": {}}}, )"
                     R"("memoized": {}, "values": {}}})"
                     "\n",
                     fmt::join(workers, ", "), fmt::join(kernels, ", "), status.tasks.waiting,
                     status.tasks.running, status.tasks.done, status.tasks.failed, status.memoized,
                     json_of(status.values));
}

}  // namespace kernelcast::cli
