#include "scheduler/kernels.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "scheduler/tasks.hpp"

namespace kernelcast::scheduler {
namespace {

using wire::KernelState;

constexpr std::size_t shortest_prefix = 8;
/// How long a worker whose compiler was interrupted is left alone, while others run the kernel.
constexpr std::chrono::seconds interruption_pause(10);

void send_definition(State& state, Worker& worker, Kernel& kernel) {
  Holding& holding = worker.kernels[kernel.ref];
  if (holding.refused()) --kernel.refusals;
  holding = {.sent = state.now};
  auto& outbox = state.mail[worker.peer];
  outbox.add(wire::Define{kernel.ref, kernel.id, kernel.body});
  if (kernel.ready_lanes > 0) {
    outbox.add(wire::Urge{kernel.ref});
  } else {
    kernel.to_remind.push_back(worker.peer);
  }
}

bool all_refuse(const State& state, const Kernel& kernel) {
  return kernel.refusals > 0 && kernel.refusals == state.workers.size();
}

void fail_tasks_if_all_refuse(State& state, const Kernel& kernel) {
  if (kernel.ready_lanes == 0 || !all_refuse(state, kernel)) return;
  const Worker& first = state.workers.begin()->second;
  const Failure failure{FailureKind::compile,
                        fmt::format("no worker can compile it. Worker {} says: {}",
                                    first.hello.name, first.kernels.at(kernel.ref).reason)};
  fail_waiting_tasks(state, kernel, failure);
}

/// The one uploaded kernel whose ID starts with `reference`. Throws an ArgumentError.
const Kernel& find_by_prefix(const State& state, std::string reference) {
  std::ranges::transform(reference, reference.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  if (reference.size() < shortest_prefix ||
      reference.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw ArgumentError(fmt::format("'{}' is not a kernel ID: give {} or more of its hex digits",
                                    reference, shortest_prefix));
  }
  const Kernel* match = nullptr;
  for (auto entry = state.kernels.lower_bound(reference);
       entry != state.kernels.end() && entry->first.starts_with(reference); ++entry) {
    if (entry->second.body.empty()) continue;
    if (match != nullptr) {
      throw ArgumentError(fmt::format("{} starts the IDs of both {} and {}: give more digits",
                                      reference, match->id.hex(), entry->first));
    }
    match = &entry->second;
  }
  if (match != nullptr) return *match;
  throw ArgumentError(fmt::format(
      "the cluster has no kernel with the ID {}: give its source or its .kernel file instead",
      reference));
}

}  // namespace

void on_offer(State& state, const Client& client, const wire::Offer& offer) {
  const auto [entry, is_new] = state.kernels.try_emplace(offer.id.hex());
  Kernel& kernel = entry->second;
  if (is_new) {
    kernel = {.ref = KernelRef{++state.kernels_seen},
              .id = offer.id,
              .name = offer.name,
              .labels = offer.labels,
              .names_checksum = offer.names_checksum};
    state.mail[client.peer].add(wire::Want{offer.id});
  }
  if (offer.names_checksum != kernel.names_checksum) kernel.labels_conflict = true;
  if (kernel.body.empty()) {
    kernel.offers.push_back({client.peer, offer.request});
  } else {
    state.mail[client.peer].add(wire::Registered{offer.request, kernel.ref});
  }
}

void on_upload(State& state, const wire::Upload& upload) {
  const auto entry = state.kernels.find(upload.id.hex());
  if (entry == state.kernels.end() || !entry->second.body.empty()) {
    throw FormatError("a definition was uploaded that nobody asked for");
  }
  if (upload.body.empty() || upload.body.size() > wire::max_definition_bytes ||
      digest_of(upload.body.span()) != upload.id) {
    throw FormatError(fmt::format("the definition sent for {} has another ID", entry->first));
  }
  Kernel& kernel = entry->second;
  kernel.body = upload.body;
  ++kernel.uploads;
  state.kernels_by_ref.emplace(kernel.ref, &kernel);
  for (const auto& offer : std::exchange(kernel.offers, {})) {
    state.mail[offer.client].add(wire::Registered{offer.request, kernel.ref});
  }
  for (auto& [peer, worker] : state.workers) send_definition(state, worker, kernel);
}

void on_lookup(State& state, const Client& client, const wire::Lookup& lookup) {
  auto& outbox = state.mail[client.peer];
  try {
    const Kernel& kernel = find_by_prefix(state, lookup.reference);
    outbox.add(wire::Registered{lookup.request, kernel.ref, kernel.body, kernel.labels,
                                kernel.labels_conflict});
  } catch (const ArgumentError& error) {
    outbox.add(wire::Refused{lookup.request, {FailureKind::argument, error.what()}});
  }
}

void on_kernel_report(State& state, Worker& worker, const wire::KernelReport& report) {
  const auto found = worker.kernels.find(report.kernel);
  if (found == worker.kernels.end() || found->second.state != KernelState::received ||
      report.state > KernelState::interrupted) {
    throw FormatError("a worker reported on a kernel that it was not working on");
  }
  worker.counts = report.counts;
  Holding& holding = found->second;
  holding = {report.state, holding.sent, state.now, report.reason};
  if (!holding.refused()) return;

  Kernel& kernel = *state.kernels_by_ref.at(report.kernel);
  ++kernel.refusals;
  if (report.state == KernelState::interrupted &&
      std::ranges::count(kernel.to_remind, worker.peer) == 0) {
    kernel.to_remind.push_back(worker.peer);
  }
  fail_tasks_if_all_refuse(state, kernel);
}

void on_kernel_needed(State& state, Kernel& kernel) {
  const bool nobody_else = all_refuse(state, kernel);
  for (const PeerId peer : std::exchange(kernel.to_remind, {})) {
    Worker& worker = state.workers.at(peer);
    const Holding& holding = worker.kernels.at(kernel.ref);
    if (holding.state == KernelState::received) state.mail[peer].add(wire::Urge{kernel.ref});
    if (holding.state != KernelState::interrupted) continue;
    if (nobody_else || state.now >= holding.settled + interruption_pause) {
      send_definition(state, worker, kernel);
    } else {
      kernel.to_remind.push_back(peer);
    }
  }
  fail_tasks_if_all_refuse(state, kernel);
}

void send_definitions(State& state, Worker& worker) {
  for (const bool needed : {true, false}) {
    for (auto& [id, kernel] : state.kernels) {
      if (!kernel.body.empty() && (kernel.ready_lanes > 0) == needed) {
        send_definition(state, worker, kernel);
      }
    }
  }
}

void forget_holdings(State& state, const Worker& worker) {
  for (const auto& [ref, holding] : worker.kernels) {
    Kernel& kernel = *state.kernels_by_ref.at(ref);
    if (holding.refused()) --kernel.refusals;
    std::erase(kernel.to_remind, worker.peer);
    if (kernel.ready_lanes > 0) on_kernel_needed(state, kernel);
  }
}

void forget_offers(State& state, PeerId client) {
  for (auto entry = state.kernels.begin(); entry != state.kernels.end();) {
    Kernel& kernel = entry->second;
    const bool owed = !kernel.offers.empty() && kernel.offers.front().client == client;
    std::erase_if(kernel.offers, [&](const auto& offer) { return offer.client == client; });
    if (owed && kernel.offers.empty()) {
      entry = state.kernels.erase(entry);
      continue;
    }
    if (owed) state.mail[kernel.offers.front().client].add(wire::Want{kernel.id});
    ++entry;
  }
}

}  // namespace kernelcast::scheduler
