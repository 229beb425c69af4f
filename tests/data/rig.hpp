// A network of hosts with a client, and the means to watch its tasks from outside.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <catch2/catch.hpp>

#include "harness/arrays.hpp"
#include "harness/network.hpp"
#include "harness/tally.hpp"
#include "harness/usage.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::testing {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr long numbers_in(std::uint64_t size_bytes) {
  return static_cast<long>(size_bytes / sizeof(long));
}

/// The value that most tests move: far more than all of a test's messages together.
constexpr std::uint64_t large_bytes = 16 * mebibyte;
constexpr long large = numbers_in(large_bytes);

/// How many values of that size the bytes amount to, to the nearest tenth.
double copies(std::uint64_t total_bytes, std::uint64_t value_bytes = large_bytes);

/// `meet(x, tally, quorum)` sums x, marks the tally, and returns the sum.
using Meet = Kernel<long(NumbersIn, std::string_view, long)>;
Meet define_meet(Client& client);

struct Rig {
  /// Returns once it has joined.
  Network::Worker join(Member member);
  /// Returns once every worker has so many kernels ready. Until then a task may well leave its
  /// inputs' host, rather than wait for a compiler.
  void await_kernels(std::uint64_t count);
  /// Returns once the scheduler has noticed.
  void kill(const Network::Worker& worker);
  /// Has so many tasks read the value at the same time, and so each in a slot of its own.
  template <class Value>
  void read_at_once(const Value& value, long readers, long expected_sum) {
    const Tally tally;
    const Meet meet = define_meet(client);
    std::vector<Future<long>> sums;
    while (std::ssize(sums) < readers) {
      sums.push_back(client.submit(meet, value, tally.path(), readers));
    }
    for (const auto& sum : sums) CHECK(result_of(sum) == expected_sum);
  }
  pid_t scheduler() { return network.cluster().scheduler().pid(); }

  Network network;
  Meter& link = network.add_link();
  Client client = Client::connect(link.file());
};

}  // namespace kernelcast::testing
