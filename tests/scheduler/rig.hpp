// The scheduler's state machine with made-up peers and a made-up clock.
#pragma once

#include <map>
#include <string>

#include <catch2/catch.hpp>

#include "harness/letters.hpp"
#include "scheduler/core.hpp"

namespace kernelcast::testing {

class SchedulerRig {
 public:
  using PeerId = wire::PeerId;
  using KernelRef = wire::KernelRef;

  explicit SchedulerRig(scheduler::Limits limits = {}) : core(limits) {}

  Inbox& inbox(PeerId peer) { return inboxes_[peer]; }
  static wire::ClientId id_of(PeerId client) {
    return wire::ClientId{static_cast<uint64_t>(client)};
  }

  void send(PeerId peer, const Bytes& envelope) {
    core.on_envelope(peer, envelope, now);
    settle();
  }

  void disconnect(PeerId peer) {
    core.on_closed(peer, now);
    settle();
  }

  PeerId add_client() {
    const PeerId peer{++peers_};
    send(peer, envelope_with(wire::ClientHello{id_of(peer)}));
    inbox(peer).take<wire::Welcome>();
    return peer;
  }

  PeerId add_worker(std::uint32_t slots = 1) {
    const PeerId peer{++peers_};
    send(peer, envelope_with(wire::WorkerHello{"w" + std::to_string(peers_), slots, "cpu"}));
    inbox(peer).take<wire::Welcome>();
    return peer;
  }

  static Bytes offer_of(std::string_view body, std::uint64_t names = 0) {
    return envelope_with(wire::Offer{1, digest_of(bytes_of(body)), std::string(body), {}, names});
  }
  static Bytes upload_of(std::string_view body) {
    return envelope_with(wire::Upload{digest_of(bytes_of(body)), Bytes::copy_of(bytes_of(body))});
  }

  KernelRef define(PeerId client, std::string_view body) {
    send(client, offer_of(body));
    if (inbox(client).next_is<wire::Want>()) {
      inbox(client).take<wire::Want>();
      send(client, upload_of(body));
    }
    return inbox(client).take<wire::Registered>().kernel;
  }

  /// Has the worker take the next definition, and answer for it.
  void answer(PeerId worker, wire::KernelState state = wire::KernelState::ready) {
    const KernelRef kernel = inbox(worker).take<wire::Define>().kernel;
    if (inbox(worker).next_is<wire::Urge>()) inbox(worker).take<wire::Urge>();
    send(worker, envelope_with(wire::KernelReport{kernel, state, "no such luck"}));
  }

  /// Tasks with the IDs from `first` to `last`, in one message.
  void submit(PeerId client, KernelRef kernel, wire::TaskId first, wire::TaskId last,
              const wire::RunOptions& options = {}) {
    wire::Outbox outbox;
    for (wire::TaskId task = first; task <= last; ++task) {
      outbox.add(wire::Tasks{id_of(client), kernel, options},
                 wire::TaskRecord{.task = task, .arguments = bytes_of("12345678")});
    }
    for (const Bytes& envelope : envelopes_of(outbox)) core.on_envelope(client, envelope, now);
    settle();
  }

  void finish(PeerId worker, PeerId client, const wire::TaskRecord& task, float run_s = 1,
              const std::optional<Failure>& failure = std::nullopt) {
    Buffer payload;
    if (failure) wire::encode_failure(payload, *failure);
    const auto outcome = failure ? wire::Outcome::failure : wire::Outcome::value;
    send(worker, envelope_with(wire::Results{id_of(client)},
                               wire::ResultRecord{task.task, task.attempt, outcome, 0, 0, run_s,
                                                  payload.span()}));
  }

  /// Runs one task, from which the scheduler learns how long the kernel takes.
  void teach(PeerId worker, PeerId client, KernelRef kernel, float run_s) {
    submit(client, kernel, 0, 0);
    finish(worker, client, inbox(worker).take_tasks().at(0), run_s);
    inbox(client).take_results();
  }

  void settle() {
    for (auto& [peer, outbox] : core.take_mail(now)) inbox(peer).deliver(outbox);
    for (auto& [peer, inbox] : inboxes_) {
      while (inbox.next_is<wire::Capacity>()) slots_told = inbox.take<wire::Capacity>().slots;
    }
    check_invariants();
  }

  scheduler::Core core;
  Time now;
  std::uint64_t slots_told = 0;

 private:
  /// Every task is in one place, and every running total equals what it counts.
  void check_invariants() const {
    const scheduler::State& state = core.state();
    std::size_t unfinished = 0;
    std::size_t waiting = 0;
    std::uint64_t clients_load_ns = 0;
    for (const auto& [peer, client] : state.clients) {
      unfinished += client.tasks.size();
      clients_load_ns += client.load_ns;
      for (const auto& [key, lane] : client.lanes) {
        waiting += lane.waiting.size();
        REQUIRE(lane.rank.has_value() == !lane.waiting.empty());
      }
    }
    std::size_t assigned = 0;
    std::uint64_t workers_load_ns = 0;
    for (const auto& [peer, worker] : state.workers) {
      assigned += worker.tasks.size();
      std::uint64_t load_ns = 0;
      for (const auto& task : worker.tasks) load_ns += task.cost_ns;
      REQUIRE(load_ns == worker.load_ns);
      workers_load_ns += load_ns;
    }
    REQUIRE(waiting == state.tasks_waiting);
    REQUIRE(waiting + assigned == unfinished);
    REQUIRE(clients_load_ns == workers_load_ns);
  }

  std::uint64_t peers_ = 0;
  std::map<PeerId, Inbox> inboxes_;
};

}  // namespace kernelcast::testing
