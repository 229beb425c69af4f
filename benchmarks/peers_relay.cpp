// The bare relay as a side of the comparison with peers.
#include <algorithm>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "peers_requests.hpp"
#include "relay.hpp"
#include "relay_call.hpp"

namespace kernelcast::bench {
namespace {

/// Keeps enough full messages under way that no hop waits for another.
double relay_s(Relay& relay, long calls) {
  const long messages = calls / static_cast<long>(most_relay_calls);
  const long under_way = std::min(messages, 64L);
  return seconds_of([&] {
    for (long index = 0; index < messages + under_way; ++index) {
      if (index >= under_way) relay.receive();
      if (index < messages) relay.send(most_relay_calls);
    }
  });
}

}  // namespace

void serve_relay(const std::string& transport) {
  Relay relay(transport == "tcp" ? testing::Transport::tcp : testing::Transport::ipc);
  const auto call = [&] {
    relay.send(1);
    relay.receive();
  };
  serve(0, {
               {"round-trip", [&](Numbers n) { return round_trips_s(n, call); }},
               {"task-rate", [&](Numbers n) { return Answer{relay_s(relay, n.at(0))}; }},
           });
}

}  // namespace kernelcast::bench
