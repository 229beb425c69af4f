// A cluster whose processes each pass for a host of their own, so that every transfer uses TCP.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "harness/meter.hpp"
#include "harness/programs.hpp"

namespace kernelcast::testing {

struct Member {
  std::string name;
  int slots = 1;
  /// Workers with the same one share memory. By default its name.
  std::string host;
  std::vector<std::string> flags;
  std::vector<std::string> environment;
};

/// Each peer reaches the scheduler through a meter of its own. The calling process is one more
/// host.
class Network {
 public:
  struct Worker {
    Process& process;
    Meter& link;
  };

  explicit Network(std::vector<std::string> scheduler_environment = {});

  Cluster& cluster() { return cluster_; }
  /// The scheduler's cache, which holds memoized results.
  [[nodiscard]] const std::filesystem::path& cache() const { return cache_.path(); }

  /// A new way to the scheduler as it now runs, for a client.
  Meter& add_link();
  /// Returns before it has joined.
  Worker add_worker(Member member);

 private:
  TemporaryFolder cache_;
  std::deque<Meter> links_;
  Cluster cluster_;
};

}  // namespace kernelcast::testing
