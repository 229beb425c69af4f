// A kernel that the cluster holds for one session.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "kernel_registry/definition.hpp"
#include "kernel_registry/dimensions.hpp"
#include "wire/messages.hpp"

namespace kernelcast::detail {

class Registry;

/// Safe to use from many threads.
class RemoteKernel {
 public:
  RemoteKernel(std::shared_ptr<Registry> registry, Definition definition, wire::KernelRef ref,
               bool labels_conflict);
  RemoteKernel(const RemoteKernel&) = delete;
  RemoteKernel& operator=(const RemoteKernel&) = delete;
  /// Tells the scheduler, which may then let the definition expire.
  ~RemoteKernel();

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] const std::vector<Port>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<Port>& results() const { return results_; }
  [[nodiscard]] const std::vector<Type>& result_types() const { return result_types_; }

  [[nodiscard]] Registry& registry() const { return *registry_; }
  [[nodiscard]] wire::KernelRef ref() const { return ref_; }
  /// A copy that holds nothing on the cluster, so that the state machine itself can keep and drop
  /// it.
  [[nodiscard]] std::shared_ptr<const RemoteKernel> twin() const;

  /// These throw an ArgumentError that names the kernel.
  void check_callable(std::size_t arguments) const;
  void check_extents(std::span<const ValueView> arguments) const;
  /// Refuses a kernel that was found by ID, if those who defined it gave its parts different names.
  /// Matching parameters or fields by name would then be a guess.
  void require_names() const;
  [[nodiscard]] bool labels_conflict() const { return labels_conflict_; }
  /// Whether the check of extents reads this input's value, an integer, and not only its extents.
  [[nodiscard]] bool extents_depend_on_value(std::size_t input) const {
    return dimensions_.reads_value_of(input);
  }

  /// A worker's failure in this kernel's words: its name, and the text of a failed assertion.
  [[nodiscard]] Failure labelled(const Failure& failure) const;

 private:
  std::shared_ptr<Registry> registry_;
  Definition definition_;
  wire::KernelRef ref_;
  bool labels_conflict_;
  bool runnable_;
  std::vector<Port> inputs_;
  std::vector<Port> results_;
  std::vector<Type> result_types_;
  mutable std::once_flag twin_made_;
  mutable std::shared_ptr<const RemoteKernel> twin_;
  mutable std::mutex dimensions_mutex_;
  mutable Dimensions dimensions_;
};

}  // namespace kernelcast::detail
