#include "rig.hpp"

#include <algorithm>
#include <cmath>
#include <csignal>

namespace kernelcast::testing {

double copies(std::uint64_t total_bytes, std::uint64_t value_bytes) {
  return std::round(10.0 * static_cast<double>(total_bytes) / static_cast<double>(value_bytes)) /
         10;
}

Meet define_meet(Client& client) {
  return client.define<long(NumbersIn, std::string_view, long)>(marking(R"(
      long meet(const long* x, long n, const char* tally, long quorum) {
        long total = 0;
        for (long i = 0; i < n; ++i) total += x[i];
        mark(tally, quorum);
        return total;
      })"),
                                                                {.shapes = "x[n]"});
}

Network::Worker Rig::join(Member member) {
  const std::size_t before = client.status().workers.size();
  const Network::Worker worker = network.add_worker(std::move(member));
  REQUIRE(eventually([&] { return client.status().workers.size() > before; }));
  return worker;
}

void Rig::await_kernels(std::uint64_t count) {
  REQUIRE(eventually([&] {
    return std::ranges::all_of(client.status().workers, [&](const Status::Worker& worker) {
      return worker.compilations + worker.cache_loads == count;
    });
  }));
}

void Rig::kill(const Network::Worker& worker) {
  const std::size_t before = client.status().workers.size();
  worker.process.signal(SIGKILL);
  REQUIRE(eventually([&] { return client.status().workers.size() < before; }));
}

}  // namespace kernelcast::testing
