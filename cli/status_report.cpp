#include "cli/status_report.hpp"

#include <vector>

#include <fmt/format.h>

#include "cli/aligned.hpp"
#include "cli/json_writer.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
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
  return fmt::format("{}\n{}\nTasks: {} waiting, {} running, {} done, {} failed\n",
                     status.workers.empty() ? "No workers\n" : aligned(workers, 2),
                     status.kernels.empty() ? "No kernels\n" : aligned(kernels, 2),
                     status.tasks.waiting, status.tasks.running, status.tasks.done,
                     status.tasks.failed);
}

std::string status_json(const Status& status) {
  std::vector<std::string> workers;
  workers.reserve(status.workers.size());
  for (const Status::Worker& worker : status.workers) {
    workers.push_back(fmt::format(
        R"({{"name": {}, "cpu": {}, "slots": {}, "definitions_received": {}, )"
        R"("compilations": {}, "cache_loads": {}, "tasks_done": {}}})",
        json_string(worker.name), json_string(worker.cpu), worker.slots,
        worker.definitions_received, worker.compilations, worker.cache_loads, worker.tasks_done));
  }
  std::vector<std::string> kernels;
  kernels.reserve(status.kernels.size());
  for (const Status::Kernel& kernel : status.kernels) {
    kernels.push_back(fmt::format(R"({{"id": {}, "name": {}, "uploads": {}, "tasks_done": {}}})",
                                  json_string(kernel.id), json_string(kernel.name), kernel.uploads,
                                  kernel.tasks_done));
  }
  return fmt::format(R"({{"workers": [{}], "kernels": [{}], )"
                     R"("tasks": {{"waiting": {}, "running": {}, "done": {}, "failed": {}}}}})"
                     "\n",
                     fmt::join(workers, ", "), fmt::join(kernels, ", "), status.tasks.waiting,
                     status.tasks.running, status.tasks.done, status.tasks.failed);
}

}  // namespace kernelcast::cli
