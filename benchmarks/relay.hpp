// The client of a bare ZeroMQ relay with Kernelcast's hops: the floor for any scheduler built so.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include <zmq.hpp>

#include "harness/programs.hpp"

namespace kernelcast::bench {

class Relay {
 public:
  /// Starts the relay's processes. Over TCP it is encrypted, as Kernelcast is.
  explicit Relay(testing::Transport transport);

  /// Sends one message of so many calls.
  void send(std::size_t calls);
  /// Waits for one message, and checks its results.
  void receive();
  /// Has the far end add one to each number. They must fill whole chunks.
  std::vector<long> next(std::span<const long> numbers);

 private:
  TemporaryFolder folder_;
  std::deque<Process> processes_;
  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::dealer};
  std::int64_t sent_ = 0;
};

}  // namespace kernelcast::bench
