#include "scheduler/dispatch.hpp"

#include <algorithm>

#include "scheduler/queues.hpp"

namespace kernelcast::scheduler {
namespace {

/// What the shortest task costs to pass along.
constexpr std::uint64_t least_cost_ns = 1'000;
/// Less work than this is not worth a message to one more worker.
constexpr std::uint64_t grain_ns = 50'000;

/// A task of unknown length, or so long that a round trip is nothing beside it, fills its slot's
/// queue by itself. Any other leaves room for one behind it.
std::uint64_t expected_ns(const Kernel& kernel, std::uint32_t rows) {
  const bool is_piece = rows != 0 && rows != wire::broadcast_rows;
  const Estimate& whole_time = rows == 0 ? kernel.call_time : kernel.broadcast_time;
  const Estimate& estimate = is_piece ? kernel.row_time : whole_time;
  const double ns = 1e9 * estimate.seconds() * (is_piece ? rows : 1);
  if (!estimate.known() || ns > horizon_ns) return horizon_ns;
  return std::clamp(static_cast<std::uint64_t>(ns), least_cost_ns, horizon_ns / 2);
}

bool can_serve(const Worker& worker, const Lane& lane) {
  const Holding* holding = worker.holding_of(*lane.kernel);
  return holding != nullptr && holding->state == wire::KernelState::ready &&
         lane.options.threads <= worker.hello.slots;
}

/// A task with several threads is never queued: it goes only to slots that are all idle.
bool fits(const Worker& worker, const Lane& lane) {
  return lane.options.threads == 1 || lane.options.threads <= worker.idle_slots();
}

/// The best lane that the worker can serve, of the client that has the least work under way.
Lane* choose_lane(State& state, const Worker& worker) {
  if (Lane* lane = worker.reserved_for) {
    if (can_serve(worker, *lane) && !lane->client->congested) return lane;
    end_reservation(*lane);
  }
  Lane* best = nullptr;
  for (const Client& client : state.ready_clients) {
    if (client.congested || (best != nullptr && best->client->load_ns <= client.load_ns)) continue;
    for (const auto& [rank, lane] : client.ready_lanes) {
      if (!can_serve(worker, *lane) || (lane->reserved != nullptr && !fits(worker, *lane)))
        continue;
      best = lane;
      break;
    }
  }
  return best;
}

/// Sends tasks from the lane: one, and then more while `wants_more()`.
template <class WantsMore>
void send_tasks(State& state, Lane& lane, Worker& worker, WantsMore wants_more) {
  const Holding& holding = *worker.holding_of(*lane.kernel);
  wire::Outbox& outbox = state.mail[worker.peer];
  wire::Tasks head{lane.client->id, lane.kernel->ref, lane.options};
  do {
    const Task& next = lane.waiting.front();
    const std::uint32_t threads = lane.options.threads;
    head.expected_ns = threads > 1 ? threads * horizon_ns : expected_ns(*lane.kernel, next.rows);
    const auto cost_ns = std::min<std::uint64_t>(
        wire::queue_cost_ns(head.expected_ns, next.arguments.size()), UINT32_MAX);
    Task& task = assign_task(state, lane, worker, static_cast<std::uint32_t>(cost_ns));
    task.compile_s =
        std::max(0.0F, seconds_between(std::max(task.arrived, holding.sent), holding.settled));
    task.queued_s = std::max(0.0F, seconds_between(task.arrived, state.now) - task.compile_s);
    outbox.add(head, wire::TaskRecord{.task = task.id,
                                      .attempt = task.attempt,
                                      .rows = task.rows,
                                      .arguments = task.arguments.span()});
  } while (!lane.waiting.empty() && fits(worker, lane) && wants_more());

  // Last in line, so that clients with equal loads take turns.
  auto& clients = state.ready_clients;
  clients.splice(clients.end(), clients, clients.iterator_to(*lane.client));
  file_lane(state, lane);
}

/// Gives the worker `share` tasks, or a grain of work if that is more, as far as it has room.
void serve(State& state, Worker& worker, std::size_t share) {
  const std::size_t enough_tasks = worker.tasks.size() + share;
  const std::uint64_t enough_ns = worker.load_ns + grain_ns;
  const auto wants_more = [&] {
    return (worker.idle_slots() > 0 || room_ns(worker) > 0) &&
           (worker.tasks.size() < enough_tasks || worker.load_ns < enough_ns);
  };
  while (wants_more()) {
    Lane* lane = choose_lane(state, worker);
    if (lane == nullptr) break;
    if (!fits(worker, *lane)) {
      // Smaller tasks would otherwise take each slot as it came free.
      lane->reserved = &worker;
      worker.reserved_for = lane;
      break;
    }
    end_reservation(*lane);
    // Among several clients, the choice is made again after each grain.
    const std::uint64_t turn_ends_ns =
        state.ready_clients.size() > 1 ? worker.load_ns + grain_ns : UINT64_MAX;
    send_tasks(state, *lane, worker, [&] { return wants_more() && worker.load_ns < turn_ends_ns; });
  }
}

/// Serves each worker of the list once. Those served go to the back of their new list.
template <class Share>
void serve_all(State& state, List<Worker>& workers, Share share_of) {
  for (std::size_t left = workers.size(); left > 0 && state.tasks_waiting > 0; --left) {
    Worker& worker = workers.front();
    unfile_worker(worker);
    serve(state, worker, share_of(worker, left));
    file_worker(state, worker);
  }
}

}  // namespace

void dispatch(State& state) {
  serve_all(state, state.idle,
            [](const Worker& worker, std::size_t /*left*/) { return worker.idle_slots(); });
  serve_all(state, state.roomy, [&](const Worker& /*worker*/, std::size_t left) {
    return (state.tasks_waiting + left - 1) / left;
  });
}

}  // namespace kernelcast::scheduler
