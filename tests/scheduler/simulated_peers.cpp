#include "simulated_peers.hpp"

#include <algorithm>

#include <catch2/catch.hpp>

#include "store/memo.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::testing {
namespace {

using wire::Outcome;
using wire::TaskId;
using wire::ValueId;

template <class T>
ByteSpan bytes_in(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

std::uint64_t number_in(ByteSpan bytes) { return ByteReader(bytes).get<std::uint64_t>(); }

}  // namespace

std::uint64_t Call::result_of(std::span<const std::uint64_t> inputs) const {
  return checksum_of(std::as_bytes(inputs)) + checksum_of(bytes_in(*this));
}

std::optional<std::uint64_t> World::read(const wire::Location& from, ValueId value) {
  if (from.is_scheduler) {
    return storage.shelf.contains(value) ? std::optional(truth.at(value)) : std::nullopt;
  }
  const auto source = workers.find(from.socket);
  if (source == workers.end() || !source->second->values.contains(value)) return std::nullopt;
  if (chance.one_in(5)) return std::nullopt;  // No route.
  return source->second->values.at(value);
}

void World::push(ValueId value, std::uint64_t number) {
  REQUIRE(number == truth.at(value));
  storage.shelf.insert(value);
  core.on_pushed(value, simulated_large_bytes, now);
}

SimulatedWorker::SimulatedWorker(World& shared, const std::string& own_name)
    : world(shared), name(own_name) {
  world.workers[name] = this;
  const std::array hosts{"head", "one", "two", "three"};
  const auto slots = static_cast<std::uint32_t>(1 + world.chance.below(3));
  wire::Location location{*world.chance.among(hosts), name};
  if (!world.chance.one_in(6)) location.urls = {"tcp://" + name};
  outbox.add(wire::WorkerHello{name, slots, "cpu", location});
}

void SimulatedWorker::on_message(const wire::Received& received) {
  ByteReader records(received.records);
  const auto take_tasks = [&](const wire::Tasks& head) {
    while (!records.done()) {
      const wire::TaskRecord record = wire::read_task(records);
      Task task{record.attempt, ByteReader(record.arguments).get<Call>()};
      for (ByteReader references(record.references); !references.done();) {
        task.inputs.push_back({head.client, TaskId{references.get<wire::Reference>().task}});
      }
      REQUIRE(tasks.try_emplace({head.client, record.task}, task).second);
    }
  };
  const auto free = [&](const wire::Free& head) {
    while (!records.done()) {
      const ValueId value{head.client, records.get<TaskId>()};
      values.erase(value);
      fetches.erase(value);
      pushes.erase(value);
    }
  };
  std::visit(
      Overloaded{take_tasks, free,
                 [&](const wire::Cancel& head) {
                   while (!records.done()) tasks.erase({head.client, records.get<TaskId>()});
                 },
                 [&](const wire::Put& put) { values[put.value] = number_in(put.content.span()); },
                 [&](const wire::Fetch& fetch) {
                   REQUIRE(fetches.emplace(fetch.value, fetch.from).second);
                 },
                 [&](const wire::Push& push) { pushes.insert(push.value); },
                 [&](const wire::Hash& hash) {
                   outbox.add(wire::Hashed{hash.value,
                                           store::content_digest(bytes_in(values.at(hash.value)))});
                 },
                 [&](const wire::Define& define) {
                   outbox.add(wire::KernelReport{define.kernel, wire::KernelState::ready});
                 },
                 [](const auto& /*other*/) {}},
      received.message);
}

bool SimulatedWorker::work() {
  std::vector<ValueId> runnable;
  for (const auto& [id, task] : tasks) {
    const auto is_here = [&](ValueId input) { return values.contains(input); };
    if (std::ranges::all_of(task.inputs, is_here)) runnable.push_back(id);
  }
  if (!runnable.empty() && (world.chance.one_in(2) || (fetches.empty() && pushes.empty()))) {
    const auto task = tasks.extract(*world.chance.among(runnable));
    run(task.key(), task.mapped());
  } else if (!fetches.empty()) {
    const auto fetch = fetches.extract(world.chance.among(fetches));
    const auto number = world.read(fetch.mapped(), fetch.key());
    if (number) values[fetch.key()] = *number;
    outbox.add(wire::Moved{fetch.key(), number ? "" : "no route"});
  } else if (!pushes.empty()) {
    const ValueId value = pushes.extract(pushes.begin()).value();
    world.push(value, values.at(value));
  } else {
    return false;
  }
  return true;
}

void SimulatedWorker::run(ValueId id, const Task& task) {
  if (world.chance.one_in(12)) {
    return outbox.add(wire::Returned{id.client}, wire::TaskRecord{id.task, task.attempt});
  }
  wire::ResultRecord result{.task = id.task, .attempt = task.attempt, .run_s = 1e-6F};
  Buffer payload;
  std::vector<std::uint64_t> inputs;
  for (const ValueId input : task.inputs) inputs.push_back(values.at(input));
  const std::uint64_t number = task.call.result_of(inputs);
  if (const bool crashes = world.chance.one_in(15);
      crashes || task.call.kind == Call::Kind::fails) {
    result.outcome = Outcome::failure;
    wire::encode_failure(payload, {crashes ? FailureKind::crashed : FailureKind::kernel});
  } else if (task.call.kind == Call::Kind::large) {
    result.outcome = Outcome::stored;
    payload.put(simulated_large_bytes);
  } else {
    payload.put(number);
    result.kept = std::ranges::any_of(
        tasks, [&](const auto& other) { return std::ranges::count(other.second.inputs, id) > 0; });
  }
  if (result.kept || result.outcome == Outcome::stored) values[id] = number;
  result.payload = payload.span();
  outbox.add(wire::Results{id.client}, result);
}

SimulatedClient::SimulatedClient(World& shared, wire::ClientId own_id) : world(shared), id(own_id) {
  const Digest kernel = digest_of(bytes_of("k"));
  outbox.add(wire::ClientHello{id, world.chance.one_in(2) ? "one" : "laptop"});
  outbox.add(wire::Offer{0, {}, {kernel, "k"}});
  outbox.add(wire::Upload{kernel, Bytes::copy_of(bytes_of("k"))});
}

void SimulatedClient::on_message(const wire::Received& received) {
  const auto answer = [&](const wire::WantValue& want) {
    const Future& future = futures.at(want.task);
    REQUIRE(future.end.has_value());
    if (future.end != Outcome::value) return outbox.add(wire::Cancel{}, want.task);
    const ValueId value{id, want.task};
    outbox.add(wire::Put{value, 8, Bytes::copy_of(bytes_in(world.truth.at(value)))});
    outbox.add(wire::Free{}, want.task);
  };
  std::visit(Overloaded{answer, [&](const wire::Welcome&) { welcomed = true; },
                        [&](const wire::Results&) {
                          for (ByteReader records(received.records); !records.done();) {
                            on_result(wire::read_result(records));
                          }
                        },
                        [&](const wire::Fetch& fetch) {
                          if (futures.at(fetch.value.task).held)
                            fetches[fetch.value.task] = fetch.from;
                        },
                        [&](const wire::Lost& lost) {
                          futures.at(lost.task).getting = false;
                          ++troubles;
                        },
                        [](const auto& /*other*/) {}},
             received.message);
}

void SimulatedClient::on_result(const wire::ResultRecord& result) {
  if (cancelled.contains(result.task)) return;
  Future& future = futures.at(result.task);
  REQUIRE(!std::exchange(future.end, result.outcome).has_value());
  if (result.outcome == Outcome::value) {
    REQUIRE(number_in(result.payload) == world.truth.at({id, result.task}));
    ++values_checked;
  } else if (result.outcome == Outcome::inherited) {
    const auto cause = futures.at(number_in(result.payload)).end;
    REQUIRE((cause == Outcome::failure || cause == Outcome::inherited));
  } else if (result.outcome == Outcome::unwanted) {
    REQUIRE(!future.held);
  } else if (result.outcome == Outcome::failure) {
    if (wire::decode_failure(result.payload).kind == FailureKind::cluster) ++troubles;
  }
}

bool SimulatedClient::work() {
  if (welcomed && !pushes.empty()) {
    const ValueId value{id, pushes.extract(pushes.begin()).value()};
    world.push(value, world.truth.at(value));
    return true;
  }
  if (fetches.empty()) return false;
  const auto fetch = fetches.extract(fetches.begin());
  const ValueId value{id, fetch.key()};
  const auto number = world.read(fetch.mapped(), value);
  outbox.add(wire::Moved{value, number ? "" : "no route"});
  if (!number) return true;
  REQUIRE(*number == world.truth.at(value));
  futures.at(value.task).getting = false;
  ++values_checked;
  return true;
}

void SimulatedClient::act() {
  Chance& chance = world.chance;
  if (futures.empty() || chance.one_in(10)) return put();
  if (chance.one_in(2)) return submit();
  const TaskId task = futures.size() - 1 - chance.below(std::min<std::size_t>(futures.size(), 12));
  Future& future = futures.at(task);
  if (!future.held) return;
  if (!future.end && chance.one_in(12)) {
    future.end = Outcome::failure;
    cancelled.insert(task);
    outbox.add(wire::Cancel{}, task);
  } else if (future.end == Outcome::stored && !future.getting && !small_puts.contains(task) &&
             chance.one_in(2)) {
    future.getting = true;
    outbox.add(wire::Get{task});
  } else if (chance.one_in(2)) {
    drop(task);
  }
}

void SimulatedClient::submit() {
  Chance& chance = world.chance;
  const TaskId task = futures.size();
  Call call{chance.one_in(2) ? Call::Kind::small : Call::Kind::large,
            static_cast<std::uint32_t>(chance.below(2))};
  if (chance.one_in(30)) call.kind = Call::Kind::fails;
  Buffer references;
  std::vector<std::uint64_t> inputs;
  bool is_doomed = call.kind == Call::Kind::fails;
  for (std::uint64_t tries = chance.below(4); tries > 0; --tries) {
    const TaskId input = task - 1 - chance.below(std::min<TaskId>(task, 6));
    const Future& future = futures.at(input);
    if (!future.held || (future.end && future.end != Outcome::stored)) continue;
    references.put(wire::Reference{static_cast<std::uint32_t>(inputs.size()), input});
    const auto known = world.truth.find({id, input});
    is_doomed = is_doomed || known == world.truth.end();
    inputs.push_back(is_doomed ? 0 : known->second);
  }
  if (!is_doomed) world.truth[{id, task}] = call.result_of(inputs);
  std::vector<Digest> description(chance.one_in(4) ? inputs.size() + 1 : 0);
  if (!description.empty()) description[0] = digest_of(bytes_in(call));
  futures[task];
  outbox.add(wire::Tasks{.options = {.retries = 1000, .priority = chance.one_in(9) ? 1 : 0}},
             wire::TaskRecord{.task = task,
                              .references = references.span(),
                              .arguments = bytes_in(call),
                              .description = std::as_bytes(std::span(description))});
}

void SimulatedClient::put() {
  const ValueId value{id, futures.size()};
  const std::uint64_t number = world.truth[value] = world.chance.below(3);
  if (world.chance.one_in(2)) {
    outbox.add(wire::Put{value, 8, Bytes::copy_of(bytes_in(number))});
    small_puts.insert(value.task);
  } else {
    outbox.add(wire::Put{value, simulated_large_bytes});
    pushes.insert(value.task);
  }
  futures[value.task].end = Outcome::stored;
}

void SimulatedClient::drop(TaskId task) {
  Future& future = futures.at(task);
  if (!std::exchange(future.held, false)) return;
  future.getting = false;
  fetches.erase(task);
  if (!future.end || future.end == Outcome::stored) outbox.add(wire::Free{}, task);
}

}  // namespace kernelcast::testing
