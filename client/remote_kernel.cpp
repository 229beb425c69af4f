#include "client/remote_kernel.hpp"

#include <fmt/core.h>

namespace kernelcast::detail {

RemoteKernel::RemoteKernel(std::shared_ptr<Engine> engine, Definition definition,
                           wire::KernelRef ref, bool labels_conflict)
    : engine_(std::move(engine)),
      definition_(std::move(definition)),
      ref_(ref),
      labels_conflict_(labels_conflict),
      inputs_(inputs_of(definition_.signature)),
      results_(results_of(definition_.signature)),
      dimensions_(definition_.signature) {}

void RemoteKernel::check_count(std::size_t arguments) const {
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
  }
}

Failure RemoteKernel::labelled(const Failure& failure) const {
  std::string message = fmt::format("{}: {}", definition_.name, failure.message);
  if (failure.label && *failure.label < definition_.texts.size()) {
    message += fmt::format(" after this failed: {}", definition_.texts[*failure.label]);
  }
  return {failure.kind, std::move(message)};
}

}  // namespace kernelcast::detail
