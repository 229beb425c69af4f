#include "scheduler/core.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/broadcast.hpp"
#include "scheduler/catalogue.hpp"
#include "scheduler/delays.hpp"
#include "scheduler/digests.hpp"
#include "scheduler/dispatch.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/settle.hpp"
#include "scheduler/tasks.hpp"
#include "scheduler/transfers.hpp"
#include "scheduler/values.hpp"
#include "support/log.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::scheduler {
namespace {

wire::Welcome welcome_of(const State& state) {
  const Limits& limits = state.limits;
  return {limits.window_bytes, limits.max_task_bytes, state.storage->location(),
          limits.reconnect_timeout.count(), limits.temporary};
}

Status::Values values_of(const wire::DepotCounts& counts) {
  return {counts.memory_bytes, counts.spilled_bytes, counts.sent_bytes, counts.received_bytes};
}

}  // namespace

Core::Core(Archive& archive, Storage& storage, std::vector<Publication> published, Limits limits)
    : archive_(archive) {
  state_.limits = limits;
  state_.storage = &storage;
  for (Publication& publication : published) add_publication(state_, std::move(publication));
}

void Core::on_envelope(PeerId peer, const Bytes& envelope, Time now) {
  state_.now = now;
  // Nothing wakes an idle scheduler to expire a kernel, so it happens before anyone can ask.
  erase_expired_kernels(state_);
  for (ByteReader reader(envelope.span()); !reader.done() && !stopped_;) {
    const auto [message, records] = wire::read_message(reader);
    if (std::holds_alternative<wire::Goodbye>(message)) {
      on_closed(peer, now);
    } else if (const auto client = state_.clients.find(peer); client != state_.clients.end()) {
      on_client_message(client->second, message, envelope.slice(records));
    } else if (const auto worker = state_.workers.find(peer); worker != state_.workers.end()) {
      on_worker_message(worker->second, message, envelope.slice(records));
    } else {
      on_stranger_message(peer, message);
    }
    settle(state_);
  }
}

bool Core::knows(PeerId peer) const {
  return state_.clients.contains(peer) || state_.workers.contains(peer);
}

void Core::on_stranger_message(PeerId peer, const wire::Message& message) {
  std::visit(Overloaded{[&](const wire::ClientHello& hello) { add_client(peer, hello); },
                        [&](const wire::WorkerHello& hello) { add_worker(peer, hello); },
                        [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
             message);
}

void Core::on_client_message(Client& client, const wire::Message& message, const Bytes& records) {
  std::visit(
      Overloaded{
          [&](const wire::Tasks& head) { on_tasks(state_, client, head, records); },
          [&](const wire::Put& put) { on_put(state_, client, put); },
          [&](const wire::Free&) { on_free(state_, client, records.span()); },
          [&](const wire::Get& get) { on_get(state_, client, get.task); },
          [&](const wire::Moved& moved) { on_moved(state_, client, moved); },
          [&](const wire::Cancel&) { on_cancel(state_, client, records.span()); },
          [&](const wire::Offer& offer) { on_offer(state_, client, offer); },
          [&](const wire::Upload& upload) { on_upload(state_, upload); },
          [&](const wire::Release& release) { on_release(state_, client, release.kernel); },
          [&](const wire::Publish& request) { on_publish(state_, client, request, archive_); },
          [&](const wire::Explain& request) { on_explain(state_, client, request); },
          [&](const wire::Lookup& lookup) { on_lookup(state_, client, lookup); },
          [&](const wire::StatusRequest& request) {
            state_.mail[client.peer].add(wire::StatusReply{request.request, status()});
          },
          [&](const wire::JobRequest& request) {
            job_requests_.emplace_back(client.peer, request);
          },
          [&](const wire::Stop&) { stop(); },
          [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
      message);
}

void Core::on_worker_message(Worker& worker, const wire::Message& message, const Bytes& records) {
  std::visit(
      Overloaded{
          [&](const wire::Results& head) {
            for (const auto& [kernel, reason] : on_results(state_, worker, head, records.span())) {
              on_load_failed(state_, worker, *kernel, reason);
            }
          },
          [&](const wire::Returned& head) { on_returned(state_, worker, head, records.span()); },
          [&](const wire::Moved& moved) { on_moved(state_, worker, moved); },
          [&](const wire::Hashed& hashed) {
            on_digest(state_, worker.peer, hashed.value, hashed.content);
          },
          [&](const wire::DepotReport& report) { worker.depot = report.counts; },
          [&](const wire::KernelReport& report) { on_kernel_report(state_, worker, report); },
          [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
      message);
}

void Core::add_client(PeerId peer, const wire::ClientHello& hello) {
  if (state_.clients_by_id.contains(hello.client)) throw FormatError("two clients have one ID");
  Client& client = state_.clients[peer];
  client.id = hello.client;
  client.peer = peer;
  client.host = hello.host;
  state_.clients_by_id.emplace(hello.client, &client);
  auto& outbox = state_.mail[peer];
  outbox.add(welcome_of(state_));
  outbox.add(wire::Capacity{state_.slots});
}

void Core::add_worker(PeerId peer, const wire::WorkerHello& hello) {
  if (hello.slots == 0 || hello.slots > wire::max_worker_slots) {
    throw LimitError(
        fmt::format("a worker has 1 to {} slots, not {}", wire::max_worker_slots, hello.slots));
  }
  log::info("worker {} joined, with {} slots", hello.name, hello.slots);
  Worker& worker = state_.workers[peer];
  worker.peer = peer;
  worker.hello = hello;
  file_worker(state_, worker);
  state_.slots += hello.slots;
  announce_capacity();
  state_.mail[peer].add(welcome_of(state_));
  send_definitions(state_, worker);
}

void Core::on_closed(PeerId peer, Time now) {
  state_.now = now;
  if (const auto client = state_.clients.find(peer); client != state_.clients.end()) {
    remove_client(client->second);
  } else if (const auto worker = state_.workers.find(peer); worker != state_.workers.end()) {
    remove_worker(worker->second);
  }
  settle(state_);
  state_.mail.erase(peer);
}

void Core::on_pushed(ValueId value, std::uint64_t size_bytes, Time now) {
  state_.now = now;
  scheduler::on_pushed(state_, value, size_bytes);
  settle(state_);
}

void Core::on_hashed(ValueId value, const std::optional<Digest>& content, Time now) {
  state_.now = now;
  on_digest(state_, own_depot, value, content);
  settle(state_);
}

void Core::on_recalled(const Digest& call, const std::optional<Packed>& results, Time now) {
  state_.now = now;
  scheduler::on_recalled(state_, call, results);
  settle(state_);
}

void Core::on_kept(const Digest& call, Time now) {
  state_.now = now;
  scheduler::on_kept(state_, call);
  settle(state_);
}

void Core::remove_client(Client& client) {
  const PeerId peer = client.peer;
  cancel_all_tasks(state_, client);
  erase_all_values(state_, client);
  while (!client.kernels.empty()) on_release(state_, client, client.kernels.begin()->first);
  state_.clients_by_id.erase(client.id);
  state_.clients.erase(peer);
}

void Core::remove_worker(Worker& worker) {
  log::info("worker {} left; {} of its tasks go back in the queue", worker.hello.name,
            worker.tasks.size());
  forget_copies(state_, worker);
  for (List<Task>* tasks : {&worker.ahead, &worker.fetching, &worker.tasks}) {
    while (!tasks->empty()) requeue_task(state_, tasks->back());
  }
  state_.with_candidates.erase(worker.peer);
  if (worker.reserved_for != nullptr) end_reservation(*worker.reserved_for);
  unfile_worker(worker);
  state_.slots -= worker.hello.slots;
  const auto removed = state_.workers.extract(worker.peer);
  forget_holdings(state_, removed.mapped());
  announce_capacity();
}

void Core::announce_capacity() {
  for (const auto& [peer, client] : state_.clients) {
    state_.mail[peer].add(wire::Capacity{state_.slots});
  }
}

void Core::on_congestion(PeerId peer, bool congested) {
  if (const auto client = state_.clients.find(peer); client != state_.clients.end()) {
    client->second.congested = congested;
  }
}

void Core::stop() {
  if (std::exchange(stopped_, true)) return;
  for (const auto& [peer, client] : state_.clients) state_.mail[peer].add(wire::Goodbye{});
  for (const auto& [peer, worker] : state_.workers) state_.mail[peer].add(wire::Goodbye{});
}

std::map<PeerId, wire::Outbox> Core::take_mail(Time now) {
  state_.now = now;
  if (!stopped_) {
    erase_expired_kernels(state_);
    recall_tasks(state_);
    settle(state_);
    dispatch(state_);
    report_delays(state_);
  }
  return std::exchange(state_.mail, {});
}

std::optional<Time> Core::wake_time() const {
  std::optional<Time> first;
  for (const auto& due : {state_.wake_time, state_.delays_due}) {
    if (due) first = std::min(*due, first.value_or(*due));
  }
  return first;
}

Status Core::status() const {
  Status status{.tasks = {.done = state_.tasks_done, .failed = state_.tasks_failed},
                .values = values_of(state_.storage->counts()),
                .memoized = state_.tasks_memoized};
  for (const auto& [peer, client] : state_.clients) status.tasks.waiting += client.tasks.size();
  for (const auto& [peer, worker] : state_.workers) {
    status.workers.push_back({worker.hello.name, worker.hello.cpu, worker.hello.slots,
                              worker.counts.definitions_received, worker.counts.compilations,
                              worker.counts.cache_loads, worker.tasks_done,
                              values_of(worker.depot)});
    const std::size_t running = std::min<std::size_t>(worker.tasks.size(), worker.hello.slots);
    status.tasks.running += running;
    status.tasks.waiting -= running;
  }
  for (const auto& [id, kernel] : state_.kernels) {
    if (kernel.body.empty()) continue;
    status.kernels.push_back({id, kernel.identity.name, kernel.uploads, kernel.tasks_done});
  }
  return status;
}

}  // namespace kernelcast::scheduler
