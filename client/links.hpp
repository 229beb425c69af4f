// Decides how each job among a call's arguments reaches the kernel: inline, or by reference.
#pragma once

#include "client/session.hpp"
#include "kernel_registry/linked_call.hpp"

namespace kernelcast::detail {

/// Keeps alive all that the arguments which it gives point to.
class Links {
 public:
  Links(Session& session, const RemoteKernel& kernel) : session_(&session), kernel_(&kernel) {}

  struct Resolved {
    LinkedArgument argument;
    /// As much as is known by now. Only an argument that goes inline has data.
    std::optional<ValueView> known;
  };

  /// Called in the inputs' order. Throws an ArgumentError that names the kernel.
  Resolved resolve(std::size_t input, const ResultOf& result, bool broadcasts);

  [[nodiscard]] const std::vector<Need>& needs() const { return needs_; }
  /// Of the first of the jobs that is known to have failed.
  [[nodiscard]] const std::optional<Failure>& cause() const { return cause_; }

 private:
  std::vector<Type> types_of(const Port& input, const ResultOf& result) const;
  /// The job of this session that stands for it: itself, or a put of its value.
  std::shared_ptr<Job> reachable(const std::shared_ptr<Job>& job, Stacking stacking);
  std::shared_ptr<Job> stacked(Job& map, Stacking stacking);

  Session* session_;
  const RemoteKernel* kernel_;
  std::vector<Need> needs_;
  std::vector<std::shared_ptr<Job>> jobs_;
  std::vector<std::vector<Type>> types_;
  std::optional<Failure> cause_;
};

}  // namespace kernelcast::detail
