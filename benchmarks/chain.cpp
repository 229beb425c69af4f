// What one link of a chain of dependent tasks costs, beside a round trip through the client.
#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "harness/programs.hpp"

namespace kernelcast::bench {
namespace {

using testing::Transport;
using Add = Kernel<long(long, long)>;

double round_trip_s(Client& client, const Add& add) {
  std::vector<double> samples(1000);
  for (double& sample : samples) {
    sample = seconds_of([&] { verify(client.submit(add, 20, 22).get() == 42, "add"); });
  }
  return median(samples);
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

}  // namespace

void chain() {
  begin_table("A chain of 100,000 dependent tasks: one link", "a client's round trip");
  for (const Transport transport : {Transport::ipc, Transport::tcp}) {
    testing::Cluster cluster(transport);
    cluster.add_worker("bench", 2);
    Client client = Client::connect(cluster.file());
    const Add add = client.define<long(long, long)>(
        Source::text("long add(long a, long b) { return a + b; }", Language::c));
    compare({transport == Transport::ipc ? "ipc" : "encrypted TCP", microseconds, at_most(0.5),
             [&] { return seconds_per_link(client, add); },
             [&] { return round_trip_s(client, add); }, 5});
  }
}

}  // namespace kernelcast::bench
