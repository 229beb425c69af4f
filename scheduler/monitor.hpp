// What the scheduler's shell asks of whatever shows its activity over HTTP, and offers it.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "wire/activity.hpp"

namespace kernelcast::scheduler {

/// Works on a thread of its own, until it is destroyed.
class Monitor {
 public:
  /// Runs on the scheduler's thread, so it must only pass the report on. `cost_s` is how long that
  /// thread took to make it.
  using Receiver = std::function<void(wire::activity::Report report, double cost_s)>;

  struct Surroundings {
    /// Both are in the state folder, which the scheduler has locked.
    std::filesystem::path token_file;
    std::filesystem::path link_file;
    /// From any thread. A scheduler that is stopping may never answer.
    std::function<void(wire::activity::Query query, Receiver receiver)> ask;
  };
  /// Throws an Error if it can't listen, or use its files.
  using Opener = std::function<std::unique_ptr<Monitor>(Surroundings surroundings)>;

  /// Is called while the scheduler no longer answers, and must not wait for it.
  virtual ~Monitor() = default;

  /// What to open in a browser. It holds the token.
  [[nodiscard]] virtual const std::string& link() const = 0;
};

}  // namespace kernelcast::scheduler
