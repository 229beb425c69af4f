#include "scheduler/dispatch.hpp"

#include <algorithm>
#include <vector>

#include "scheduler/ahead.hpp"
#include "scheduler/depth.hpp"
#include "scheduler/placement.hpp"
#include "scheduler/probes.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/sender.hpp"
#include "scheduler/shares.hpp"
#include "scheduler/strikes.hpp"

namespace kernelcast::scheduler {
namespace {

/// Less work than this is not worth a message to one more worker.
constexpr std::uint64_t grain_ns = 50'000;

bool fits(const Worker& worker, const Lane& lane) {
  if (may_queue(lane.options)) return true;
  if (!is_suspect(lane.options)) return lane.options.threads <= worker.idle_slots();
  return worker.slots_asked == 0 && worker.fetching.empty() && worker.ahead.empty();
}

/// Whether the lane's next task would only add to the large values that wait for their readers.
bool would_outrun(const Lane& lane) {
  const Task& next = lane.waiting.front();
  return lane.kernel->stores_results && next.result != nullptr && next.order >= 0 &&
         lane.home.kind == Home::Kind::anywhere;
}

Lane* best_lane_of(State& state, const Client& client, const Worker& worker) {
  bool choked = false;
  for (const auto& [rank, lane] : client.ready_lanes) {
    if (!can_serve(worker, *lane) || (lane->reserved != nullptr && !fits(worker, *lane)) ||
        (choked && would_outrun(*lane))) {
      continue;
    }
    const Verdict verdict = judge_place(state, *lane, worker);
    if (verdict == Verdict::take) return lane;
    // Tasks that read what was put hold back no producer.
    choked = choked || (verdict == Verdict::choked && lane->home.peer != own_depot);
  }
  return nullptr;
}

/// The best lane that the worker can serve, of the client whose turn it is.
Lane* choose_lane(State& state, const Worker& worker) {
  if (Lane* lane = worker.reserved_for) {
    if (can_serve(worker, *lane) && !lane->client->congested) return lane;
    end_reservation(*lane);
  }
  Lane* best = nullptr;
  for (const Client& client : state.ready_clients) {
    if (client.congested || (best != nullptr && !goes_before(client, *best->client))) continue;
    if (Lane* lane = best_lane_of(state, client, worker)) best = lane;
  }
  return best;
}

/// Sends tasks from the lane: one, and then more while `wants_more()`.
template <class WantsMore>
void send_tasks(State& state, Lane& lane, Worker& worker, WantsMore wants_more) {
  Sender sender(state, lane, worker);
  const bool is_placed = lane.home.kind != Home::Kind::anywhere;
  do {
    Task& task = lane.waiting.front();
    // One that needs idle slots keeps them, since it might not find them so again.
    const bool waits = is_placed && may_queue(lane.options) && !has_large_inputs(worker, task);
    sender.send(task, waits ? Task::Stage::fetching : Task::Stage::assigned);
  } while (!lane.waiting.empty() && fits(worker, lane) && wants_more() &&
           (!is_placed || judge_place(state, lane, worker) == Verdict::take));

  if (is_suspect(lane.options)) worker.trial = &worker.tasks.front();

  // Last in line, so that clients with equal loads take turns.
  auto& clients = state.ready_clients;
  clients.splice(clients.end(), clients, clients.iterator_to(*lane.client));
  file_lane(state, lane);
}

/// Gives the worker `share` tasks, or a grain of work if that is more, as far as it has room.
void serve(State& state, Worker& worker, std::size_t share) {
  const std::size_t enough_tasks = worker.tasks.size() + share;
  const std::uint64_t enough_ns = worker.load_ns + (grain_ns / state.depth);
  const auto wants_more = [&] {
    return (worker.idle_slots() > 0 || room_ns(worker) > 0) &&
           (worker.tasks.size() < enough_tasks || worker.load_ns < enough_ns);
  };
  while (wants_more()) {
    Lane* lane = choose_lane(state, worker);
    if (lane == nullptr) break;
    if (!fits(worker, *lane) || (is_suspect(lane->options) && !prove_alive(state, worker))) {
      // Other tasks would otherwise take each slot as it came free.
      if (lane->reserved == nullptr) {
        lane->reserved = &worker;
        worker.reserved_for = lane;
      }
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

/// A worker with a queue of short tasks, so that a slot comes free soon. Null unless one of the
/// next few in turn is such.
Worker* next_brisk_worker(State& state) {
  constexpr std::size_t most_looks = 4;
  constexpr std::size_t least_tasks_per_slot = 4;
  for (std::size_t left = std::min(most_looks, state.workers.size()); left > 0; --left) {
    const auto next = state.workers.upper_bound(state.last_brisk);
    Worker& worker = (next == state.workers.end() ? state.workers.begin() : next)->second;
    state.last_brisk = worker.peer;
    if (!worker.stalled && worker.trial == nullptr && worker.reserved_for == nullptr &&
        worker.tasks.size() >= least_tasks_per_slot * worker.hello.slots) {
      return &worker;
    }
  }
  return nullptr;
}

/// A client with nothing under way needn't wait for room with one brief task, which the worker will
/// put first.
void admit_newcomers(State& state) {
  if (state.depth > 1) return;
  std::vector<Client*> newcomers;
  for (Client& client : state.ready_clients) {
    if (client.load_ns == 0 && client.debt_ns == 0 && !client.congested)
      newcomers.push_back(&client);
  }
  for (const Client* client : newcomers) {
    Worker* worker = next_brisk_worker(state);
    if (worker == nullptr) return;
    Lane* lane = best_lane_of(state, *client, *worker);
    if (lane == nullptr || !may_queue(lane->options) || lane->home.kind != Home::Kind::anywhere)
      continue;
    const Task& task = lane->waiting.front();
    const std::uint64_t time_ns = expected_ns(*lane->kernel, task.rows);
    if (wire::queue_cost_ns(time_ns, task.arguments.size()) > wire::most_overtaking_ns) continue;
    send_tasks(state, *lane, *worker, [] { return false; });
    file_worker(state, *worker);
  }
}

}  // namespace

void dispatch(State& state) {
  const auto idle_slots = [](const Worker& worker, std::size_t /*left*/) {
    return worker.idle_slots();
  };
  state.depth = depth_for(state);
  state.wake_time.reset();
  state.left_to_home = false;
  serve_all(state, state.idle, idle_slots);
  if (state.left_to_home) serve_all(state, state.idle, idle_slots);
  serve_all(state, state.roomy, [&](const Worker& /*worker*/, std::size_t left) {
    return (state.tasks_waiting + left - 1) / left;
  });
  admit_newcomers(state);
  send_ahead(state);
  ++state.round;
}

}  // namespace kernelcast::scheduler
