#include "scheduler/drain.hpp"

#include <algorithm>

#include "scheduler/queues.hpp"
#include "scheduler/transfers.hpp"
#include "support/log.hpp"

namespace kernelcast::scheduler {

void on_retire(State& state, Worker& worker) {
  if (std::exchange(worker.retiring, true)) return;
  log::info("worker {} is retiring", worker.hello.name);
  if (worker.reserved_for != nullptr) end_reservation(*worker.reserved_for);
  file_worker(state, worker);
}

void begin_hand_over(State& state, Worker& worker) {
  for (Value* value : values_at(worker)) {
    if (value->bulk && value->is_at(worker.peer)) {
      touch(state, *value);
    } else {
      forget_copy(state, *value, worker);
    }
  }
}

void hand_over(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  for (auto& [peer, worker] : state.leaving) {
    if (!value.is_at(peer) || bulk.pusher == peer) continue;
    const bool is_elsewhere = std::ranges::any_of(value.copies, [&](const auto& copy) {
      return copy.second.stage == Copy::Stage::there && state.workers.contains(copy.first);
    });
    if (is_elsewhere || bulk.on_shelf) {
      bulk.pinned = bulk.pinned || !is_elsewhere;
      forget_copy(state, value, worker);
    } else if (!bulk.pusher) {
      bulk.pusher = peer;
      state.mail[peer].add(wire::Push{id_of(value)});
    }
  }
}

void dismiss_drained(State& state) {
  for (auto& [peer, worker] : state.leaving) {
    if (worker.dismissed || !worker.values.empty() || !worker.remnants.empty()) continue;
    worker.dismissed = true;
    state.mail[peer].add(wire::Goodbye{});
  }
}

}  // namespace kernelcast::scheduler
