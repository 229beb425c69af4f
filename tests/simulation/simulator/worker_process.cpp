#include "simulator/worker_process.hpp"

#include "simulator/records.hpp"

namespace kernelcast::simulator {

using Phase = worker::Core::Phase;

WorkerProcess::WorkerProcess(World& world, const WorkerPlan& plan, Action on_exit)
    : Peer(world, "worker", plan.host, plan.has_data_port),
      compilers_(world, *this, plan),
      runners_(world, *this, compilers_, depot()),
      core_({name(), plan.slots, "cpu", depot().location(), world.last_number}, compilers_, *this,
            runners_),
      on_exit_(std::move(on_exit)) {
  compilers_.answer_to(core_.kernels());
  runners_.launch(plan.slots, core_.slots());
}

void WorkerProcess::on_envelope(Connection& /*connection*/, const Bytes& envelope) {
  for_each_message(envelope, [&](const wire::Received& received) {
    if (std::holds_alternative<wire::Forget>(received.message)) compilers_.excuse();
    if (const auto* put = std::get_if<wire::Put>(&received.message)) heard_of_.insert(put->value);
    if (const auto* head = std::get_if<wire::Tasks>(&received.message)) {
      for_each_task(received.records,
                    [&](const auto& task) { heard_of_.insert({head->client, task.task}); });
    }
  });
  core_.on_envelope(envelope, world_.now());
  stir();
}

void WorkerProcess::on_quiet() {
  const worker::Core::Turn turn = core_.conclude(world_.now());
  wake_at(turn.due);
  if (turn.sends) send(core_.outbox());
  if (core_.phase() != Phase::dismissed) return;
  hang_up();
  kill(false);
}

void WorkerProcess::drain() {
  run([this] {
    core_.drain(world_.now());
    stir();
  });
  after(100s, [this] { fail(Promise::finishes, name() + " is still draining"); });
}

void WorkerProcess::retire(std::optional<Duration> hand_over) {
  run([this, hand_over] {
    core_.set_patience({.hand_over = hand_over});
    core_.retire(world_.now());
    stir();
  });
  after(300s, [this] { fail(Promise::finishes, name() + " is still retiring"); });
}

void WorkerProcess::crowd(Duration time) {
  crowded_until_ = world_.now() + time;
  after(time, [this] { stir(); });
}

void WorkerProcess::give_up() {
  world_.count("worker gave up");
  kill(false);
}

void WorkerProcess::on_death(bool with_host) {
  Peer::on_death(with_host);
  runners_.clear();
  on_exit_();
}

std::string WorkerProcess::leftovers() {
  if (!depot().is_idle()) return name() + " has a value on its shelf";
  if (runners_.any_busy() || !core_.values().held().empty()) return name() + " has a task";
  for (const wire::ValueId value : heard_of_) {
    if (core_.values().find(value) == nullptr) continue;
    return fmt::format("{} has the value {}", name(), value.task);
  }
  return "";
}

void WorkerProcess::keep(wire::ValueId value, store::Blob blob) {
  depot().shelf[value] = std::move(blob);
}

store::Blob WorkerProcess::find(wire::ValueId value) {
  const auto found = depot().shelf.find(value);
  if (found == depot().shelf.end()) fail(Promise::consistent, name() + " has mislaid a value");
  return found->second;
}

void WorkerProcess::fetch(const wire::Fetch& order, Ticket ticket) {
  depot().fetch(order, [this, value = order.value, ticket](const std::string& trouble) {
    core_.values().on_fetched(value, ticket, trouble);
  });
}

void WorkerProcess::push(wire::ValueId value, const wire::Location& scheduler) {
  depot().push(value, find(value), scheduler, [this, value](const std::string& trouble) {
    if (!trouble.empty()) core_.values().on_push_failed(value, trouble);
  });
}

void WorkerProcess::hash(wire::ValueId value) {
  after(world_.dice.span(50us, 20ms), [this, value, digest = Content::of(find(value)).digest()] {
    core_.values().on_hashed(value, digest);
    stir();
  });
}

}  // namespace kernelcast::simulator
