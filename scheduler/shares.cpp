#include "scheduler/shares.hpp"

#include "scheduler/queues.hpp"

namespace kernelcast::scheduler {
namespace {

std::pair<std::uint64_t, std::uint64_t> standing_of(const Client& client) {
  return {client.load_ns + (client.debt_ns > 0 ? horizon_ns - 1 : 0), client.debt_ns};
}

std::uint64_t to_ns(double seconds) {
  return static_cast<std::uint64_t>(std::min(seconds, 1e9) * 1e9);
}

}  // namespace

bool goes_before(const Client& one, const Client& other) {
  return standing_of(one) < standing_of(other);
}

void charge(State& state, Client& client, const Usage& usage) {
  const auto is_rival = [&](const Client& other) { return &other != &client && !other.congested; };
  const auto rivals = std::ranges::count_if(state.ready_clients, is_rival);
  if (rivals == 0) {
    client.debt_ns = 0;
    return;
  }
  // A debt is repaid once each of the others has had as long.
  const std::uint64_t share_ns = to_ns(usage.all_s / static_cast<double>(rivals));
  std::uint64_t repaid_ns = 0;
  for (Client& other : state.ready_clients) {
    if (!is_rival(other)) continue;
    const std::uint64_t part_ns = std::min(other.debt_ns, share_ns);
    other.debt_ns -= part_ns;
    repaid_ns += part_ns;
  }
  const std::uint64_t longest_ns = to_ns(usage.longest_s);
  if (longest_ns > horizon_ns + repaid_ns) {
    client.debt_ns = std::max(client.debt_ns, longest_ns - repaid_ns);
  }
}

}  // namespace kernelcast::scheduler
