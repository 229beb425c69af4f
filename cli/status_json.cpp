// `kernelcast status --json`.
#include <numeric>
#include <vector>

#include <fmt/format.h>

#include "cli/json_list.hpp"
#include "cli/status_report.hpp"
#include "support/escapes.hpp"

namespace kernelcast::cli {
namespace {

namespace activity = wire::activity;

std::string values_json(const Status::Values& values) {
  return fmt::format(
      R"({{"memory_bytes": {}, "spilled_bytes": {}, "sent_bytes": {}, "received_bytes": {}}})",
      values.memory_bytes, values.spilled_bytes, values.sent_bytes, values.received_bytes);
}

std::string worker_json(const Status::Worker& worker) {
  return fmt::format(R"({{"name": {}, "cpu": {}, "slots": {}, "definitions_received": {}, )"
                     R"("compilations": {}, "cache_loads": {}, "tasks_done": {}, "values": {}}})",
                     json_string(worker.name), json_string(worker.cpu), worker.slots,
                     worker.definitions_received, worker.compilations, worker.cache_loads,
                     worker.tasks_done, values_json(worker.values));
}

std::string kernel_json(const Status::Kernel& kernel) {
  return fmt::format(R"({{"id": {}, "name": {}, "uploads": {}, "tasks_done": {}}})",
                     json_string(kernel.id), json_string(kernel.name), kernel.uploads,
                     kernel.tasks_done);
}

std::string kernel_activity_json(const activity::Kernel& kernel) {
  const double timed = std::accumulate(kernel.run_times.begin(), kernel.run_times.end(), 0.0);
  return fmt::format(R"({{"id": {}, "name": {}, "waiting": {}, "running": {}, "done": {}, )"
                     R"("failed": {}, "compilations": {}, "cache_loads": {}, "mean_run_s": {}}})",
                     json_string(kernel.id), json_string(kernel.name), kernel.waiting,
                     kernel.running, kernel.done, kernel.failed, kernel.compilations,
                     kernel.cache_hits,
                     timed > 0 ? fmt::format("{:g}", kernel.run_s / timed) : "null");
}

std::string activity_json(const activity::Report& report, const Snapshot* earlier) {
  const auto load_json = [&](const activity::Worker& worker) {
    return fmt::format(R"({{"name": {}, "slots": {}, "busy_slots": {}, "load": {:.3f}, )"
                       R"("done": {}, "failed": {}, "retiring": {}}})",
                       json_string(worker.name), worker.slots, worker.busy_slots,
                       load_of(worker, report, earlier), worker.done, worker.failed,
                       worker.retiring);
  };
  const auto failure_json = [&](const activity::Failure& failure) {
    return fmt::format(R"({{"age_s": {:.3f}, "count": {}, "kernel": {}, "worker": {}, )"
                       R"("cause": "{}", "message": {}}})",
                       report.now_s - failure.time_s, failure.count, json_string(failure.kernel),
                       json_string(failure.worker), name_of(failure.cause),
                       json_string(failure.message));
  };
  const Rates rates = rates_of(report);
  return fmt::format(R"({{"uptime_s": {:.3f}, "tasks_per_s": {:.1f}, "rows_per_s": {:.1f}, )"
                     R"("workers": {}, "kernels": {}, "failures": {}}})",
                     report.now_s, rates.tasks_per_s, rates.rows_per_s,
                     json_list(report.overview.workers, load_json),
                     json_list(report.overview.kernels, kernel_activity_json),
                     json_list(report.failures, failure_json));
}

}  // namespace

std::string status_json(const Snapshot& snapshot, const Snapshot* earlier) {
  const Status& status = snapshot.status;
  return fmt::format(R"({{"workers": {}, "kernels": {}, )"
                     R"("tasks": {{"waiting": {}, "running": {}, "done": {}, "failed": {}}}, )"
                     R"("memoized": {}, "values": {}, "activity": {}}})"
                     "\n",
                     json_list(status.workers, worker_json), json_list(status.kernels, kernel_json),
                     status.tasks.waiting, status.tasks.running, status.tasks.done,
                     status.tasks.failed, status.memoized, values_json(status.values),
                     activity_json(snapshot.activity, earlier));
}

}  // namespace kernelcast::cli
