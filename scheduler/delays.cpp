#include "scheduler/delays.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "scheduler/strikes.hpp"

namespace kernelcast::scheduler {
namespace {

using wire::KernelState;

constexpr std::chrono::seconds patience(3);
constexpr std::chrono::seconds look_interval(1);
constexpr std::size_t few_tasks = 1000;

enum class Cause : std::uint8_t { no_workers, no_cpu, upload, compiling, reader, busy, input };

struct Finding {
  const Kernel* kernel = nullptr;
  std::uint64_t tasks = 0;
  Time since = Time::max();
  std::string reason;

  void count(std::size_t more, const Task& oldest) {
    tasks += more;
    since = std::min(since, oldest.arrived);
  }
  [[nodiscard]] wire::Delay delay(Time now) const {
    return {kernel->identity.name, tasks, seconds_between(since, now), reason};
  }
};

/// By kernel ID and cause.
using Findings = std::map<std::pair<Digest, std::uint8_t>, Finding>;

Finding& finding_for(Findings& findings, const Kernel& kernel, Cause cause) {
  Finding& finding = findings[{kernel.identity.id, static_cast<std::uint8_t>(cause)}];
  finding.kernel = &kernel;
  return finding;
}

std::pair<Cause, std::string> cause_of(const State& state, const Lane& lane) {
  if (state.slots == 0) {
    return {Cause::no_workers, "the cluster has no workers; start one with kernelcast-worker"};
  }
  if (lane.kernel->body.empty()) {
    return {Cause::upload, "waiting for a client to send the kernel's definition"};
  }
  std::pair<Cause, std::string> found{Cause::compiling, "no worker has the kernel ready"};
  bool compiles = false;
  for (const auto& [peer, worker] : state.workers) {
    const Holding* holding = worker.holding_of(*lane.kernel);
    if (holding == nullptr) continue;
    if (holding->state == KernelState::ready) {
      if (lane.client->congested) return {Cause::reader, "the client isn't reading its results"};
      if (is_suspect(lane.options)) {
        return {Cause::busy, "waiting for a worker to itself, since two that had it were lost"};
      }
      return {Cause::busy,
              lane.options.threads == 1
                  ? "waiting for a free slot"
                  : fmt::format("waiting for {} free slots on one worker", lane.options.threads)};
    }
    if (holding->state == KernelState::received) {
      compiles = true;
      found = {Cause::compiling, fmt::format("worker {} is compiling it", worker.hello.name)};
    } else if (holding->state == KernelState::unsuited && !compiles) {
      found = {Cause::no_cpu, fmt::format("no worker has its CPU level. Worker {} says: {}",
                                          worker.hello.name, holding->reason)};
    }
  }
  return found;
}

std::string missing_input_of(const Task& task) {
  for (const Input& input : task.inputs()) {
    const Value& value = *input.value;
    if (value.stage == Value::Stage::ready) continue;
    if (value.maker == nullptr) return "waiting for an input from the client";
    return "waiting for an input, the result of " + value.maker->lane->kernel->identity.name;
  }
  return task.stage == Task::Stage::fetching
             ? "waiting for an input to reach worker " + task.worker->hello.name
             : "waiting for a memoized result, or for an identical task";
}

void find_queued(const State& state, const Client& client, Findings& findings) {
  for (const auto& [rank, lane] : client.ready_lanes) {
    auto [cause, reason] = cause_of(state, *lane);
    Finding& finding = finding_for(findings, *lane->kernel, cause);
    finding.reason = std::move(reason);
    finding.count(lane->waiting.size(), lane->waiting.front());
  }
}

void find_blocked(Client& client, Findings& findings) {
  client.tasks.for_each([&](TaskId /*id*/, const Task& task) {
    if (task.stage == Task::Stage::queued || task.stage == Task::Stage::assigned) return;
    Finding& finding = finding_for(findings, *task.lane->kernel, Cause::input);
    if (task.arrived < finding.since) finding.reason = missing_input_of(task);
    finding.count(1, task);
  });
}

/// A queue that moves is what a cluster is for, so only a client whose tasks all stand still hears
/// of busy slots.
bool is_worth_telling(const Client& client, Cause cause, bool has_moved) {
  return cause != Cause::busy || (client.load_ns == 0 && !has_moved);
}

void report_to(State& state, Client& client) {
  const bool has_moved = std::exchange(client.moved, false);
  client.still_looks = has_moved ? 0 : client.still_looks + 1;
  Findings findings;
  find_queued(state, client, findings);
  // Inputs are a cause only while no task ends. Looking takes a pass over all tasks, so with many
  // it is done ever more rarely.
  const auto looks = static_cast<std::uint64_t>(client.still_looks);
  if (!has_moved &&
      (client.tasks.size() <= few_tasks || (looks >= 4 && std::has_single_bit(looks)))) {
    find_blocked(client, findings);
  }

  for (const auto& [key, finding] : findings) {
    const auto cause = static_cast<Cause>(key.second);
    if (state.now - finding.since < patience || !is_worth_telling(client, cause, has_moved)) {
      continue;
    }
    if (client.told_delays.insert(key).second) {
      state.mail[client.peer].add(wire::Waiting{finding.delay(state.now)});
    }
  }
}

}  // namespace

void report_delays(State& state) {
  if (state.delays_due && state.now < *state.delays_due) return;
  const bool is_due = std::exchange(state.delays_due, std::nullopt).has_value();
  for (auto& [peer, client] : state.clients) {
    if (client.tasks.size() == 0) {
      if (is_due) client.told_delays.clear();
      continue;
    }
    state.delays_due = state.now + look_interval;
    if (!is_due) return;
    report_to(state, client);
  }
}

std::vector<wire::Delay> delays_of(State& state, const Digest& kernel) {
  const auto is_meant = [&](const Kernel& one) {
    return kernel == Digest{} || kernel == one.identity.id;
  };
  Findings findings;
  for (auto& [peer, client] : state.clients) {
    const auto is_its = [&](const auto& lane) { return is_meant(*lane.second.kernel); };
    if (std::ranges::none_of(client.lanes, is_its)) continue;
    find_queued(state, client, findings);
    find_blocked(client, findings);
  }
  std::vector<wire::Delay> delays;
  for (const auto& [key, finding] : findings) {
    if (is_meant(*finding.kernel)) delays.push_back(finding.delay(state.now));
  }
  return delays;
}

}  // namespace kernelcast::scheduler
