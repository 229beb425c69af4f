#include "graph_rig.hpp"

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "support/overloaded.hpp"

namespace kernelcast::testing {
namespace {

constexpr wire::KernelRef the_kernel{1};

template <class T>
ByteSpan bytes_in(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

Buffer references_to(const Ids& inputs) {
  Buffer references;
  for (std::uint32_t input = 0; const wire::TaskId id : inputs)
    references.put(wire::Reference{input++, id});
  return references;
}

}  // namespace

GraphRig::GraphRig(scheduler::Limits limits) : core(archive, storage, {}, limits) {
  add_client(client);
}

GraphRig::~GraphRig() {
  if (std::uncaught_exceptions() > 0) return;
  while (!core.state().clients.empty()) core.on_closed(core.state().clients.begin()->first, now);
  CHECK_NOTHROW(run_disk());
  CHECK_NOTHROW(check_invariants(core.state(), storage.shelf));
  CHECK(is_empty());
}

GraphRig::Member GraphRig::connect(const Name& name) {
  peers_[name] = wire::PeerId{++connections_};
  const auto [entry, is_new] = members_.try_emplace(name, Member{connections_});
  if (!is_new) ++entry->second.generation;
  return entry->second;
}

void GraphRig::add_client(const Name& name) {
  const Member member = connect(name);
  const Digest id = digest_of(bytes_of("k"));
  send(name, wire::ClientHello{wire::ClientId{member.id}, "laptop", member.generation});
  send(name, wire::Offer{0, the_kernel, {id, "k"}});
  send(name, wire::Upload{id, Bytes::copy_of(bytes_of("k"))});
}

void GraphRig::join(const Name& name, std::uint32_t slots, const Digest& libraries,
                    std::vector<wire::Remnant> remnants) {
  const Member member = connect(name);
  libraries_[peer(name)] = libraries;
  const std::string host = name.starts_with('h') ? storage.place.host : name.substr(0, 1);
  send(name, wire::WorkerHello{name,
                               slots,
                               "cpu",
                               {host, name, {"tcp://" + name}},
                               member.id,
                               member.generation,
                               std::move(remnants)});
}

void GraphRig::add_worker(const Name& name, std::uint32_t slots, const Digest& libraries) {
  join(name, slots, libraries, {});
}

void GraphRig::return_worker(const Name& name, const Ids& stored, const Ids& running,
                             std::uint32_t slots) {
  std::vector<wire::Remnant> remnants;
  for (const wire::TaskId id : stored) remnants.push_back({value(id), large_bytes, 0});
  for (const wire::TaskId id : running) remnants.push_back({value(id), 0, 1});
  join(name, slots, {}, std::move(remnants));
}

void GraphRig::wait(std::chrono::nanoseconds time) {
  const Time end = now + time;
  // Like the shell, it calls only when it was asked to.
  for (auto due = core.wake_time(); due && *due <= end; due = core.wake_time()) {
    now = *due;
    settle();
  }
  now = end;
}

void GraphRig::leave(const Name& name) {
  core.on_closed(peers_.at(name), now);
  settle();
}

void GraphRig::teach(const Name& worker, float seconds) {
  run_s = seconds;
  submit(0);
  finish(worker, 0);
  REQUIRE(news(worker) == "run 0");
  REQUIRE(news(client) == "value 0");
}

std::string GraphRig::news(const Name& name) { return std::exchange(news_[peers_.at(name)], {}); }

wire::ValueId GraphRig::value(wire::TaskId id) const {
  return {wire::ClientId{members_.at(client).id}, id};
}

void GraphRig::submit(wire::TaskId task, const Ids& inputs) { submit(task, inputs, {}); }

void GraphRig::submit_memoized(wire::TaskId task, char call, const Ids& inputs) {
  std::vector<Digest> description(inputs.size() + 1);
  description[0].bytes[0] = static_cast<std::uint8_t>(call);
  submit(task, inputs, std::as_bytes(std::span(description)));
}

void GraphRig::submit(wire::TaskId task, const Ids& inputs, ByteSpan description) {
  const Buffer references = references_to(inputs);
  send(client, wire::Tasks{{}, the_kernel, options},
       wire::TaskRecord{.task = task, .references = references.span(), .description = description});
}

void GraphRig::submit_piece(wire::TaskId task, std::uint32_t rows) {
  send(client, wire::Tasks{{}, the_kernel, options}, wire::TaskRecord{.task = task, .rows = rows});
}

void GraphRig::redo(wire::TaskId task, const Ids& inputs) {
  const Buffer references = references_to(inputs);
  send(client, wire::Redo{the_kernel, options},
       wire::TaskRecord{.task = task, .references = references.span()});
}

void GraphRig::answer_probe(const Name& worker) {
  send(worker, wire::Done{probes_.at(peer(worker))});
}

void GraphRig::put_small(wire::TaskId id) {
  send(client, wire::Put{value(id), 5, Bytes::copy_of(bytes_of("small"))});
}

void GraphRig::announce_large(wire::TaskId id) { send(client, wire::Put{value(id), large_bytes}); }

void GraphRig::put_large(wire::TaskId id) {
  announce_large(id);
  pushed(id);
}

void GraphRig::report(const Name& worker, wire::ResultRecord result) {
  result.attempt = attempts_.at(value(result.task));
  result.run_s = run_s;
  send(worker, wire::Results{value(0).client}, result);
}

void GraphRig::finish(const Name& worker, wire::TaskId task, bool kept) {
  report(worker, {.task = task, .payload = bytes_of(small_result), .kept = kept});
}

void GraphRig::store(const Name& worker, wire::TaskId task) {
  report(worker,
         {.task = task, .outcome = wire::Outcome::stored, .payload = bytes_in(large_bytes)});
}

void GraphRig::fail(const Name& worker, wire::TaskId task, FailureKind kind) {
  Buffer payload;
  wire::encode_failure(payload, {kind, "oops"});
  report(worker, {.task = task, .outcome = wire::Outcome::failure, .payload = payload.span()});
}

void GraphRig::hand_back(const Name& worker, wire::TaskId task) {
  send(worker, wire::Returned{value(0).client}, wire::TaskRecord{task, attempts_.at(value(task))});
}

void GraphRig::moved(const Name& name, wire::TaskId id, const std::string& trouble) {
  send(name, wire::Moved{value(id), trouble});
}

void GraphRig::pushed(wire::TaskId id) {
  storage.shelf.insert(value(id));
  core.on_pushed(value(id), large_bytes, now);
  settle();
}

void GraphRig::run_disk() {
  while (storage.answer_one(core, now)) settle();
}

void GraphRig::settle() {
  if (paused_) return;
  for (auto& [peer, outbox] : core.take_mail(now)) {
    for (const Bytes& envelope : envelopes_of(outbox)) {
      for (ByteReader reader(envelope.span()); !reader.done();)
        note(peer, wire::read_message(reader));
    }
  }
  if (checks_each_step) check_invariants(core.state(), storage.shelf);
  if (!compiles || definitions_.empty()) return;
  for (const auto& [peer, kernel] : std::exchange(definitions_, {})) {
    const wire::KernelReport report{kernel, wire::KernelState::ready, "", {}, libraries_.at(peer)};
    if (core.knows(peer)) core.on_envelope(peer, envelope_with(report), now);
  }
  settle();
}

std::string GraphRig::describe(const wire::ResultRecord& result) {
  constexpr std::array outcomes{"value", "failure", "stored", "inherited", "unwanted", "suspect"};
  std::string text =
      fmt::format("{}{} {}", result.memoized ? "memoized " : "",
                  outcomes.at(static_cast<std::size_t>(result.outcome)), result.task);
  if (result.outcome == wire::Outcome::inherited) {
    text += fmt::format(" from {}", ByteReader(result.payload).get<wire::TaskId>());
  } else if (result.outcome == wire::Outcome::failure) {
    last_failure = wire::decode_failure(result.payload).message;
  }
  return text;
}

void GraphRig::note(wire::PeerId peer, const wire::Received& received) {
  std::string& news = news_[peer];
  ByteReader records(received.records);
  const auto add = [&](const std::string& text) { news += (news.empty() ? "" : ", ") + text; };
  const auto say = [&](const char* verb, wire::TaskId id) { add(fmt::format("{} {}", verb, id)); };
  const auto say_each = [&](const char* verb) {
    while (!records.done()) say(verb, records.get<wire::TaskId>());
  };
  std::visit(Overloaded{[&](const wire::Tasks& head) {
                          while (!records.done()) {
                            const wire::TaskRecord task = wire::read_task(records);
                            attempts_[{head.client, task.task}] = task.attempt;
                            say("run", task.task);
                          }
                        },
                        [&](const wire::Results&) {
                          while (!records.done()) add(describe(wire::read_result(records)));
                        },
                        [&](const wire::Fetch& fetch) {
                          add(fmt::format("fetch {} from {}", fetch.value.task, fetch.from.socket));
                        },
                        [&](const wire::Lost& lost) {
                          last_failure = lost.failure.message;
                          say("lost", lost.task);
                        },
                        [&](const wire::Cancel&) { say_each("cancel"); },
                        [&](const wire::Free&) { say_each("free"); },
                        [&](const wire::Put& put) { say("put", put.value.task); },
                        [&](const wire::Push& push) { say("push", push.value.task); },
                        [&](const wire::Hash& hash) { say("hash", hash.value.task); },
                        [&](const wire::WantValue& want) {
                          last_loss = want.loss;
                          say("want", want.task);
                        },
                        [&](const wire::Claim& claim) {
                          attempts_[claim.task] = claim.attempt;
                          say("claim", claim.task.task);
                        },
                        [&](const wire::StatusRequest& probe) {
                          probes_[peer] = probe.request;
                          add("probe");
                        },
                        [&](const wire::Goodbye&) { add("goodbye"); },
                        [&](const wire::Define& define) {
                          definitions_.emplace_back(peer, define.kernel);
                        },
                        [](const auto& /*other*/) {}},
             received.message);
}

}  // namespace kernelcast::testing
