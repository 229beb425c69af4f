// A value that was sent to the cluster once, for many tasks to read.
#pragma once

#include <memory>
#include <utility>

#include <kernelcast/detail/bridge.hpp>
#include <kernelcast/error.hpp>

namespace kernelcast {

class Client;

/// What `Client::put` gives. It is an argument wherever a `T` is one. Copies share the value, which
/// is freed once the last of them has gone and no task needs it. Safe to use from many threads.
template <class T>
class Handle {
 public:
  /// Has no value until another is assigned to it. Passing it before then throws an Error.
  Handle() = default;

  [[nodiscard]] bool valid() const noexcept { return job_ != nullptr; }

 private:
  friend class Client;
  friend struct detail::Linker;

  explicit Handle(std::shared_ptr<detail::Job> job) : job_(std::move(job)) {}

  [[nodiscard]] detail::LinkRef link() const {
    if (!job_) throw Error("this handle has no value: it is empty, or was moved from");
    return {&job_};
  }

  std::shared_ptr<detail::Job> job_;
};

}  // namespace kernelcast
