#include "scheduler/core.hpp"

#include "scheduler/broadcast.hpp"
#include "scheduler/catalogue.hpp"
#include "scheduler/delays.hpp"
#include "scheduler/digests.hpp"
#include "scheduler/dispatch.hpp"
#include "scheduler/drain.hpp"
#include "scheduler/history.hpp"
#include "scheduler/members.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/prefetch.hpp"
#include "scheduler/probes.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/remnants.hpp"
#include "scheduler/report.hpp"
#include "scheduler/settle.hpp"
#include "scheduler/tasks.hpp"
#include "scheduler/timeline.hpp"
#include "scheduler/transfers.hpp"
#include "scheduler/values.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::scheduler {
namespace {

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
  if (const Worker* worker = find_worker(state_, peer)) prefetch_worker(*worker);
  pass_time(state_, now);
  // Nothing wakes an idle scheduler to expire a kernel, so it happens before anyone can ask.
  erase_expired_kernels(state_);
  for (ByteReader reader(envelope.span()); !reader.done() && !stopped_;) {
    const auto [message, records] = wire::read_message(reader);
    if (std::holds_alternative<wire::Goodbye>(message)) {
      remove_member(state_, peer, Departure::announced);
    } else if (const auto client = state_.clients.find(peer); client != state_.clients.end()) {
      on_client_message(client->second, message, envelope.slice(records));
    } else if (Worker* worker = find_holder(state_, peer)) {
      on_worker_message(*worker, message, envelope.slice(records));
    } else {
      on_stranger_message(peer, message);
    }
    settle(state_);
  }
}

bool Core::knows(PeerId peer) const { return state_.clients.contains(peer) || is_worker(peer); }

bool Core::is_worker(PeerId peer) const {
  return state_.workers.contains(peer) || state_.leaving.contains(peer);
}

void Core::on_stranger_message(PeerId peer, const wire::Message& message) {
  std::visit(Overloaded{[&](const wire::ClientHello& hello) { add_client(state_, peer, hello); },
                        [&](const wire::WorkerHello& hello) { add_worker(state_, peer, hello); },
                        [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
             message);
}

void Core::on_client_message(Client& client, const wire::Message& message, const Bytes& records) {
  std::visit(
      Overloaded{
          [&](const wire::Tasks& head) { on_tasks(state_, client, head, records); },
          [&](const wire::Redo& head) { on_redo(state_, client, head, records); },
          [&](const wire::Hold&) { on_hold(state_, client, records.span()); },
          [&](const wire::Resumed&) { on_resumed(state_, client); },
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
          [&](const wire::ActivityRequest& request) {
            const auto report =
                report_activity(state_, activity::decode_query(request.body.span()));
            state_.mail[client.peer].add(wire::ActivityReply{request.request, encode(report)});
          },
          [&](const wire::JobRequest& request) {
            job_requests_.emplace_back(client.peer, request);
          },
          [&](const wire::Stop&) { stop(); },
          [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
      message);
}

void Core::on_worker_message(Worker& worker, const wire::Message& message, const Bytes& records) {
  const bool drains = state_.leaving.contains(worker.peer);
  std::visit(
      Overloaded{
          [&](const wire::Results& head) {
            if (drains) return;
            for (const auto& [kernel, reason] : on_results(state_, worker, head, records.span())) {
              on_load_failed(state_, worker, *kernel, reason);
            }
          },
          [&](const wire::Returned& head) {
            if (!drains) on_returned(state_, worker, head, records.span());
          },
          [&](const wire::Retire&) {
            if (!drains) on_retire(state_, worker);
          },
          [&](const wire::Drain&) {
            if (!drains) on_drain(state_, worker);
          },
          [&](const wire::Done& done) { on_probe_answered(state_, worker, done.request); },
          [&](const wire::Moved& moved) { on_moved(state_, worker, moved); },
          [&](const wire::Hashed& hashed) {
            on_digest(state_, worker.peer, hashed.value, hashed.content);
          },
          [&](const wire::Spans& spans) { on_spans(state_, worker, spans); },
          [&](const wire::DepotReport& report) { worker.depot = report.counts; },
          [&](const wire::KernelReport& report) { on_kernel_report(state_, worker, report); },
          [&](const auto& /*other*/) { wire::throw_unexpected(message); }},
      message);
}

void Core::on_closed(PeerId peer, Time now) {
  pass_time(state_, now);
  remove_member(state_, peer, Departure::lost);
}

void Core::on_pushed(ValueId value, std::uint64_t size_bytes, Time now) {
  pass_time(state_, now);
  scheduler::on_pushed(state_, value, size_bytes);
  settle(state_);
}

void Core::on_hashed(ValueId value, const std::optional<Digest>& content, Time now) {
  pass_time(state_, now);
  on_digest(state_, own_depot, value, content);
  settle(state_);
}

void Core::on_recalled(const Digest& call, const std::optional<Packed>& results, Time now) {
  pass_time(state_, now);
  scheduler::on_recalled(state_, call, results);
  settle(state_);
}

void Core::on_kept(const Digest& call, Time now) {
  pass_time(state_, now);
  scheduler::on_kept(state_, call);
  settle(state_);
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
  for (const auto& [peer, worker] : state_.leaving) state_.mail[peer].add(wire::Goodbye{});
}

std::map<PeerId, wire::Outbox> Core::take_mail(Time now) {
  pass_time(state_, now);
  if (!stopped_) {
    erase_expired_kernels(state_);
    chase_uploads(state_);
    expire_remnants(state_);
    expire_early_pushes(state_);
    redirect_orphans(state_);
    replace_stuck_runners(state_);
    recall_tasks(state_);
    settle(state_);
    dispatch(state_);
    dismiss_drained(state_);
    report_delays(state_);
  }
  return std::exchange(state_.mail, {});
}

std::optional<Time> Core::wake_time() const {
  std::optional<Time> first;
  const auto note = [&](std::optional<Time> due) { first = earlier(first, due); };
  for (const auto& due : {state_.wake_time, state_.delays_due, state_.flights_due}) note(due);
  if (!state_.remnants_due.empty()) note(state_.remnants_due.front().first);
  if (!state_.early_pushes_due.empty()) note(state_.early_pushes_due.front().first);
  if (!state_.orphans.empty()) note(state_.orphans.front().due);
  for (const auto& [id, due] : state_.uploads_due) note(due);
  return first;
}

activity::Report Core::activity(const activity::Query& query, Time now) {
  pass_time(state_, now);
  return report_activity(state_, query);
}

Status Core::status() const {
  const activity::Totals totals = totals_of(state_);
  Status status{.tasks = {totals.waiting, totals.running, totals.done, totals.failed},
                .values = values_of(state_.storage->counts()),
                .memoized = state_.tasks_memoized};

  for (const auto& [peer, worker] : state_.workers) {
    status.workers.push_back({worker.hello.name, worker.hello.cpu, worker.hello.slots,
                              worker.counts.definitions_received, worker.counts.compilations,
                              worker.counts.cache_loads, worker.tasks_done,
                              values_of(worker.depot)});
  }
  for (const auto& [id, kernel] : state_.kernels) {
    if (kernel.body.empty()) continue;
    status.kernels.push_back({id, kernel.identity.name, kernel.uploads, kernel.tasks_done});
  }
  return status;
}

}  // namespace kernelcast::scheduler
