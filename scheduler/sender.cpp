#include "scheduler/sender.hpp"

#include <algorithm>

#include "scheduler/ahead.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

/// What the shortest task costs to pass along.
constexpr std::uint64_t least_cost_ns = 1'000;

}  // namespace

std::optional<double> measured_ns(const Kernel& kernel, std::uint32_t rows) {
  const auto ns_of = [](const auto& time, double count) {
    return time.known() ? std::optional(1e9 * time.seconds() * count) : std::nullopt;
  };
  if (rows == 0) return ns_of(kernel.call_time, 1);
  return rows == wire::broadcast_rows ? ns_of(kernel.broadcast_time, 1)
                                      : ns_of(kernel.row_time, rows);
}

std::uint64_t expected_ns(const Kernel& kernel, std::uint32_t rows, std::uint64_t depth) {
  const std::uint64_t depth_ns = depth * horizon_ns;
  const auto ns = measured_ns(kernel, rows);
  if (!ns || *ns > static_cast<double>(depth_ns)) return depth_ns;
  return std::clamp(static_cast<std::uint64_t>(*ns), least_cost_ns, depth_ns / 2);
}

bool can_serve(const Worker& worker, const Lane& lane) {
  const Holding* holding = worker.holding_of(*lane.kernel);
  return holding != nullptr && holding->state == wire::KernelState::ready &&
         lane.options.threads <= worker.hello.slots && !worker.retiring;
}

Sender::Sender(State& state, const Lane& lane, Worker& worker)
    : state_(state),
      worker_(worker),
      holding_(*worker.holding_of(*lane.kernel)),
      outbox_(state.mail[worker.peer]),
      head_{lane.client->id, lane.kernel->ref, lane.options} {}

void Sender::send(Task& task, Task::Stage stage) {
  head_.expected_ns = may_queue(head_.options)
                          ? expected_ns(*task.lane->kernel, task.rows, state_.depth)
                          : head_.options.threads * state_.depth * horizon_ns;
  task.cost_ns = static_cast<std::uint32_t>(std::min<std::uint64_t>(
      wire::queue_cost_ns(head_.expected_ns, task.arguments.size()) / state_.depth, UINT32_MAX));
  assign_task(state_, task, worker_, stage);
  task.compile_s =
      std::max(0.0F, seconds_between(std::max(task.arrived, holding_.sent), holding_.settled));
  task.queued_s = std::max(0.0F, seconds_between(task.arrived, state_.now) - task.compile_s);

  wire::TaskRecord record{.task = task.id,
                          .attempt = task.attempt,
                          .rows = task.rows,
                          .arguments = task.arguments.span()};
  if (task.links) {
    record.references = task.links->references;
    task.links->arrived = 0;
    for (const Input& input : task.links->inputs) {
      if (input.value->stage == Value::Stage::ready) supply(state_, *input.value, worker_);
    }
  }
  outbox_.add(head_, record);
  if (task.result != nullptr) propose_dependants(state_, *task.result);
}

}  // namespace kernelcast::scheduler
