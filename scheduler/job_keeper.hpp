// What the scheduler's shell asks of whatever keeps and runs its detached jobs.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "wire/cluster_file.hpp"
#include "wire/messages.hpp"
#include "wire/peer.hpp"

namespace kernelcast::scheduler {

/// Works on threads of its own. No call waits, and none is answered after it is destroyed.
class JobKeeper {
 public:
  struct Surroundings {
    std::filesystem::path state_dir;  ///< The scheduler has locked it.
    std::filesystem::path cache_dir;
    /// Takes a JobReply or a Refused, from any thread.
    std::function<void(wire::PeerId peer, wire::Message reply)> answer;
  };
  /// Throws an Error if what the folder holds can't be read.
  using Opener = std::function<std::unique_ptr<JobKeeper>(Surroundings surroundings)>;

  /// Is called while the scheduler no longer answers, and must not wait for it.
  virtual ~JobKeeper() = default;

  /// The scheduler now listens there, so unfinished jobs can go on.
  virtual void start(const wire::ClusterFile& cluster) = 0;
  virtual void on_request(wire::PeerId peer, wire::JobRequest request) = 0;
};

}  // namespace kernelcast::scheduler
