#include "client/remote_kernel.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "client/bindable.hpp"
#include "client/registry.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "wire/records.hpp"

namespace kernelcast::detail {

RemoteKernel::RemoteKernel(std::shared_ptr<Registry> registry, Definition definition,
                           wire::KernelRef ref, bool labels_conflict)
    : registry_(std::move(registry)),
      definition_(std::move(definition)),
      ref_(ref),
      labels_conflict_(labels_conflict),
      runnable_(unbound_of(definition_.signature).empty()),
      inputs_(inputs_of(definition_.signature)),
      results_(results_of(definition_.signature)),
      dimensions_(definition_.signature) {
  for (const Port& port : results_) result_types_.push_back(port.type);
}

RemoteKernel::~RemoteKernel() {
  if (registry_) registry_->engine().release(ref_);
}

std::shared_ptr<const RemoteKernel> RemoteKernel::twin() const {
  std::call_once(twin_made_, [&] {
    twin_ = std::make_shared<RemoteKernel>(nullptr, definition_, ref_, labels_conflict_);
  });
  return twin_;
}

void RemoteKernel::require_names() const {
  if (!labels_conflict_) return;
  throw ArgumentError(fmt::format(
      "kernel {} was defined more than once, with different names for its parameters or fields, "
      "so nothing can be matched to it by name; give its source, .kernel file or published name "
      "instead",
      definition_.id.hex().substr(0, 12)));
}

void RemoteKernel::check_callable(std::size_t arguments) const {
  if (!runnable_) require_bound(definition_);
  if (arguments == inputs_.size()) return;
  throw ArgumentError(fmt::format("{0}: got {1} arguments, but the kernel is {0}{2}",
                                  definition_.name, arguments, describe(definition_.signature)));
}

void RemoteKernel::check_extents(std::span<const ValueView> arguments) const {
  if (!dimensions_.matter()) return;
  try {
    const std::scoped_lock lock(dimensions_mutex_);
    dimensions_.solve(arguments);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", definition_.name, error.what()));
  } catch (const LimitError& error) {
    throw LimitError(fmt::format("{}: {}", definition_.name, error.what()));
  }
}

Failure RemoteKernel::labelled(const Failure& failure) const {
  const bool names_parameters =
      failure.kind == FailureKind::argument || failure.kind == FailureKind::limit;
  std::string message = fmt::format(
      "{}: {}", definition_.name,
      names_parameters ? with_labels(failure.message, definition_.signature) : failure.message);
  if (failure.label && *failure.label < definition_.texts.size()) {
    message.insert(std::min(message.find(wire::last_output_heading), message.size()),
                   fmt::format(" after this failed: {}", definition_.texts[*failure.label]));
  }
  return {.kind = failure.kind, .message = std::move(message), .raised = failure.raised};
}

}  // namespace kernelcast::detail
