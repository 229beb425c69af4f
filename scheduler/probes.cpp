#include "scheduler/probes.hpp"

namespace kernelcast::scheduler {

wire::RequestId send_probe(State& state, Worker& worker) {
  state.mail[worker.peer].add(wire::StatusRequest{++worker.last_probe});
  return worker.last_probe;
}

void on_probe_answered(const State& state, Worker& worker, wire::RequestId probe) {
  std::erase_if(worker.fences, [&](const auto& fence) { return fence.second <= probe; });
  if (probe == 0 || probe != worker.awaited_probe) return;
  worker.awaited_probe = 0;
  worker.alive_in_round = state.round;
}

bool prove_alive(State& state, Worker& worker) {
  if (worker.alive_in_round == state.round) return true;
  if (worker.awaited_probe == 0) worker.awaited_probe = send_probe(state, worker);
  state.probed.insert(worker.peer);
  return false;
}

void doubt_all_workers(State& state) {
  ++state.round;
  for (const PeerId peer : std::exchange(state.probed, {})) {
    if (Worker* worker = find_worker(state, peer)) worker->awaited_probe = 0;
  }
}

}  // namespace kernelcast::scheduler
