// The scheduler's state machine with made-up peers and a made-up clock.
#pragma once

#include <map>
#include <string>

#include <catch2/catch.hpp>

#include "harness/letters.hpp"
#include "invariants.hpp"
#include "pretended.hpp"
#include "scheduler/core.hpp"

namespace kernelcast::testing {

class SchedulerRig {
 public:
  using PeerId = wire::PeerId;
  using KernelRef = wire::KernelRef;

  explicit SchedulerRig(scheduler::Limits limits = {}) : core(archive, storage, {}, limits) {}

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

  static wire::Identity identity_of(std::string_view body, std::uint64_t names = 0) {
    return {digest_of(bytes_of(body)), std::string(body),
            Bytes::copy_of(bytes_of(std::to_string(names))), names};
  }
  /// Under the number `last_ref`.
  Bytes offer_of(std::string_view body, std::uint64_t names = 0) {
    last_ref = KernelRef{++refs_};
    return envelope_with(wire::Offer{1, last_ref, identity_of(body, names)});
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
    inbox(client).take<wire::Done>();
    return last_ref;
  }

  void release(PeerId client, KernelRef kernel) {
    send(client, envelope_with(wire::Release{kernel}));
  }

  /// The bodies of the definitions that come next for the worker.
  std::string take_definitions(PeerId worker) {
    std::string bodies;
    while (inbox(worker).next_is<wire::Define>())
      bodies += text_of(inbox(worker).take<wire::Define>().body.span());
    return bodies;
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
      while (inbox.next_is<wire::Unheld>()) inbox.take<wire::Unheld>();
      while (inbox.next_is<wire::Capacity>()) slots_told = inbox.take<wire::Capacity>().slots;
    }
    check_invariants(core.state(), storage.shelf);
  }

  PretendedArchive archive;
  PretendedStorage storage;
  scheduler::Core core;
  Time now;
  KernelRef last_ref{};
  std::uint64_t slots_told = 0;

 private:
  std::uint64_t peers_ = 0;
  std::uint32_t refs_ = 100;
  std::map<PeerId, Inbox> inboxes_;
};

}  // namespace kernelcast::testing
