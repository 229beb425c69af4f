#include "scheduler/catalogue.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "scheduler/broadcast.hpp"
#include "scheduler/delays.hpp"
#include "scheduler/history.hpp"
#include "scheduler/holds.hpp"
#include "wire/names.hpp"

namespace kernelcast::scheduler {
namespace {

/// How long a client may take over an upload before another is asked too. It may be suspended.
constexpr std::chrono::seconds upload_patience(5);

/// Finds or adds the kernel, and holds it.
Kernel& take_hold(State& state, const wire::Identity& identity) {
  const auto [entry, is_new] = state.kernels.try_emplace(identity.id.hex());
  Kernel& kernel = entry->second;
  if (is_new) {
    kernel.identity = identity;
    record_arrival(state, kernel);
  }
  if (identity.names_checksum != kernel.identity.names_checksum) kernel.labels_conflict = true;
  hold(state, kernel);
  return kernel;
}

void confirm(State& state, PeerId client, wire::RequestId request) {
  if (request != 0) state.mail[client].add(wire::Done{request});
}

void keep_body(State& state, Kernel& kernel, Bytes body) {
  kernel.body = std::move(body);
  state.uploads_due.erase(kernel.identity.id);
  for (const auto& offer : std::exchange(kernel.offers, {}))
    confirm(state, offer.client, offer.request);
}

void ask_next(State& state, Kernel& kernel) {
  const auto next = std::ranges::find(kernel.offers, false, &Kernel::Offer::asked);
  if (next == kernel.offers.end()) return;
  next->asked = true;
  state.mail[next->client].add(wire::Want{kernel.identity.id});
}

/// Sees to it that one client has been asked, and that the next will be if it takes too long.
void review_offers(State& state, Kernel& kernel) {
  if (!kernel.offers.empty() && !kernel.offers.front().asked) ask_next(state, kernel);
  if (kernel.offers.empty() || kernel.offers.back().asked) {
    state.uploads_due.erase(kernel.identity.id);
  } else {
    state.uploads_due.try_emplace(kernel.identity.id, state.now + upload_patience);
  }
}

Kernel& kernel_of(const Client& client, KernelRef ref) {
  const auto found = client.kernels.find(ref);
  if (found == client.kernels.end()) throw FormatError("a client names an unknown kernel");
  return *found->second;
}

/// The one uploaded kernel whose ID starts with `prefix`. Throws an ArgumentError.
const Kernel& find_by_prefix(const State& state, std::string prefix) {
  std::ranges::transform(prefix, prefix.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const Kernel* match = nullptr;
  for (auto entry = state.kernels.lower_bound(prefix);
       entry != state.kernels.end() && entry->first.starts_with(prefix); ++entry) {
    if (entry->second.body.empty()) continue;
    if (match != nullptr) {
      throw ArgumentError(fmt::format("{} starts the IDs of both {} and {}: give more digits",
                                      prefix, match->identity.id.hex(), entry->first));
    }
    match = &entry->second;
  }
  if (match != nullptr) return *match;
  throw ArgumentError(fmt::format(
      "the cluster has no kernel with the ID {}: give its source or its .kernel file instead",
      prefix));
}

/// Throws an ArgumentError.
wire::Found find(const State& state, const wire::Lookup& lookup) {
  if (wire::is_id_prefix(lookup.reference)) {
    const Kernel& kernel = find_by_prefix(state, lookup.reference);
    return {lookup.request, kernel.body, kernel.identity.labels, kernel.labels_conflict};
  }
  const auto found = state.published.find(lookup.reference);
  if (found != state.published.end()) {
    return {lookup.request, found->second.body, found->second.identity.labels};
  }
  constexpr std::size_t most_listed = 20;
  std::string names;
  for (std::size_t count = 0; const auto& [name, publication] : state.published) {
    if (++count > most_listed) break;
    names += (count == 1 ? ". Published: " : ", ") + name;
  }
  throw ArgumentError(fmt::format(
      "the cluster has no kernel published as '{}', and an ID has 8 or more hex digits{}",
      lookup.reference, names));
}

}  // namespace

void on_offer(State& state, Client& client, const wire::Offer& offer) {
  if (client.kernels.contains(offer.kernel))
    throw FormatError("a client numbered two kernels alike");
  Kernel& kernel = take_hold(state, offer.identity);
  client.kernels.emplace(offer.kernel, &kernel);
  if (!kernel.body.empty()) {
    confirm(state, client.peer, offer.request);
    return broadcast(state, kernel);
  }
  kernel.offers.push_back({client.peer, offer.kernel, offer.request});
  review_offers(state, kernel);
}

void on_upload(State& state, const wire::Upload& upload) {
  const auto entry = state.kernels.find(upload.id.hex());
  // It may have crossed its sender's Release, after which another was asked.
  if (entry == state.kernels.end() || entry->second.offers.empty()) return;
  if (upload.body.empty() || upload.body.size() > wire::max_definition_bytes ||
      digest_of(upload.body.span()) != upload.id) {
    throw FormatError(fmt::format("the definition sent for {} has another ID", entry->first));
  }
  Kernel& kernel = entry->second;
  ++kernel.uploads;
  keep_body(state, kernel, upload.body);
  broadcast(state, kernel);
}

void chase_uploads(State& state) {
  for (auto next = state.uploads_due.begin(); next != state.uploads_due.end();) {
    auto& [id, due] = *next++;
    if (state.now < due) continue;
    due = state.now + upload_patience;
    Kernel& kernel = state.kernels.at(id.hex());
    ask_next(state, kernel);
    review_offers(state, kernel);
  }
}

void on_release(State& state, Client& client, KernelRef ref) {
  Kernel& kernel = kernel_of(client, ref);
  client.kernels.erase(ref);
  const auto offer = std::ranges::find_if(
      kernel.offers, [&](const auto& one) { return one.client == client.peer && one.ref == ref; });
  if (offer != kernel.offers.end()) {
    kernel.offers.erase(offer);
    review_offers(state, kernel);
  }
  release(state, kernel);
}

void on_lookup(State& state, const Client& client, const wire::Lookup& lookup) {
  try {
    state.mail[client.peer].add(find(state, lookup));
  } catch (const ArgumentError& error) {
    state.mail[client.peer].add(
        wire::Refused{lookup.request, {FailureKind::argument, error.what()}});
  }
}

void on_explain(State& state, const Client& client, const wire::Explain& request) {
  const auto entry = state.kernels.find(request.id.hex());
  const Kernel* kernel = entry == state.kernels.end() ? nullptr : &entry->second;
  wire::Explanation reply{request.request, kernel != nullptr && !kernel->body.empty()};
  for (const auto& [name, publication] : state.published) {
    if (publication.identity.id == request.id) reply.names.push_back(name);
  }
  for (const auto& [peer, worker] : state.workers) {
    auto& line = reply.workers.emplace_back(worker.hello.name, worker.hello.cpu);
    if (const Holding* holding = kernel != nullptr ? worker.holding_of(*kernel) : nullptr) {
      line.state = holding->state;
      line.reason = holding->reason;
    }
  }
  reply.delays = delays_of(state, request.id);
  state.mail[client.peer].add(std::move(reply));
}

void on_publish(State& state, const Client& client, const wire::Publish& request,
                Archive& archive) {
  const auto entry = state.kernels.find(request.identity.id.hex());
  if (entry == state.kernels.end() || entry->second.body.empty()) {
    throw FormatError("a client published a kernel that it hadn't uploaded");
  }
  Publication publication{request.name, request.identity, entry->second.body};
  try {
    wire::check_published_name(request.name);
    archive.save(publication);
  } catch (const Error& error) {
    state.mail[client.peer].add(
        wire::Refused{request.request, failure_of(error, FailureKind::cluster)});
    return;
  }
  add_publication(state, std::move(publication));
  confirm(state, client.peer, request.request);
}

void add_publication(State& state, Publication publication) {
  Kernel& kernel = take_hold(state, publication.identity);
  if (kernel.body.empty()) keep_body(state, kernel, publication.body);
  broadcast(state, kernel);
  const auto [entry, is_new] = state.published.try_emplace(publication.name);
  if (!is_new) release(state, state.kernels.at(entry->second.identity.id.hex()));
  entry->second = std::move(publication);
}

void erase_expired_kernels(State& state) {
  while (Kernel* kernel = next_expired(state)) {
    withdraw(state, *kernel);
    record_departure(state, *kernel);
    state.kernels.erase(kernel->identity.id.hex());
  }
}

}  // namespace kernelcast::scheduler
