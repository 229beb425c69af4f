// What it costs to run a task that does next to nothing, beside the bare relay.
#include <fmt/core.h>

#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "relay.hpp"
#include "relay_call.hpp"

namespace kernelcast::bench {
namespace {

using testing::Transport;
using Add = Kernel<long(long, long)>;

Add define_add(Client& client) {
  return client.define<long(long, long)>(
      Source::text("long add(long a, long b) { return a + b; }", Language::c));
}

/// A cluster of one worker with two slots, and the relay, over the same transport.
struct Rig {
  explicit Rig(Transport transport)
      : name(transport == Transport::ipc ? "ipc" : "encrypted TCP"),
        cluster(transport),
        relay(transport) {
    cluster.add_worker("bench", 2);
  }

  std::string name;
  testing::Cluster cluster;
  Relay relay;
  Client client = Client::connect(cluster.file());
  Add add = define_add(client);
};

template <class Call>
double median_seconds(const Call& call) {
  std::vector<double> samples(1000);
  for (double& sample : samples) sample = seconds_of(call);
  return median(samples);
}

/// Submits them all, each with a future of its own, and then reads every result.
double submitted_per_second(Client& client, const Add& add, long tasks) {
  return static_cast<double>(tasks) / seconds_of([&] {
           std::vector<Future<long>> futures;
           futures.reserve(static_cast<std::size_t>(tasks));
           for (long index = 0; index < tasks; ++index) {
             futures.push_back(client.submit(add, index, 1));
           }
           long expected = 0;
           for (const auto& future : futures) verify(future.get() == ++expected, "add");
         });
}

/// From the first submission to the last result.
double seconds_per_link(Client& client, const Add& add) {
  constexpr long links = 100'000;
  return seconds_of([&] {
           Future<long> last = client.submit(add, 0, 1);
           for (long link = 1; link < links; ++link) last = client.submit(add, last, 1);
           verify(last.get() == links, "the chain");
         }) /
         links;
}

/// Keeps enough messages under way that no hop waits for another.
double relayed_per_second(Relay& relay) {
  constexpr int messages = 8000;
  constexpr int under_way = 64;
  return messages * most_relay_calls / seconds_of([&] {
           for (int index = 0; index < messages + under_way; ++index) {
             if (index >= under_way) relay.receive();
             if (index < messages) relay.send(most_relay_calls);
           }
         });
}

}  // namespace

void round_trip() {
  begin_table("One task at a time: the round trip", "bare relay");
  for (const Transport transport : {Transport::ipc, Transport::tcp}) {
    Rig rig(transport);
    const auto task = [&] { verify(rig.client.submit(rig.add, 20, 22).get() == 42, "add"); };
    const auto relayed = [&] {
      rig.relay.send(1);
      rig.relay.receive();
    };
    compare({rig.name, microseconds, at_most(2), [&] { return median_seconds(task); },
             [&] { return median_seconds(relayed); }});
  }
}

void task_rate() {
  begin_table("Separately submitted tasks", "relay, 256 to a message");
  for (const Transport transport : {Transport::ipc, Transport::tcp}) {
    Rig rig(transport);
    compare({rig.name, millions_per_second, at_least(0.1),
             [&] { return submitted_per_second(rig.client, rig.add, 1'000'000); },
             [&] { return relayed_per_second(rig.relay); }});
  }
}

void chain() {
  begin_table("A chain of 100,000 dependent tasks: one link", "a client's round trip");
  for (const Transport transport : {Transport::ipc, Transport::tcp}) {
    Rig rig(transport);
    const auto task = [&] { verify(rig.client.submit(rig.add, 20, 22).get() == 42, "add"); };
    compare({rig.name, microseconds, at_most(0.5),
             [&] { return seconds_per_link(rig.client, rig.add); },
             [&] { return median_seconds(task); }, 5});
  }
}

void print_task_rate(const std::string& cluster_file, long tasks) {
  Client client = Client::connect(cluster_file);
  const Add add = define_add(client);
  submitted_per_second(client, add, tasks);
  fmt::print("{}\n", submitted_per_second(client, add, tasks));
}

}  // namespace kernelcast::bench
