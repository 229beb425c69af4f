#include "client/registry.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/signature_codec.hpp"
#include "wire/limits.hpp"
#include "wire/names.hpp"

namespace kernelcast::detail {
namespace {

constexpr std::size_t most_confirmed = 1024;

wire::Identity identity_of(const Definition& definition) {
  const auto names = fmt::format("{}", fmt::join(labels_of(definition.signature), "\n"));
  return {definition.id, definition.name, definition.packed.labels, checksum_of(bytes_of(names)),
          unbound_of(definition.signature).empty()};
}

}  // namespace

std::shared_ptr<const RemoteKernel> Registry::offer(Definition definition, bool labels_conflict,
                                                    bool wait) {
  const Bytes body = definition.packed.body;
  if (body.size() > wire::max_definition_bytes) {
    throw LimitError(fmt::format("{}: its definition is {} bytes, and the most is {}",
                                 definition.name, body.size(), wire::max_definition_bytes));
  }
  const wire::Identity identity = identity_of(definition);
  Core::Offered offered;
  engine_.tell([&](Core& core) { offered = core.offer(identity, body, wait); });
  auto kernel = std::make_shared<RemoteKernel>(shared_from_this(), std::move(definition),
                                               offered.ref, labels_conflict);
  if (wait) engine_.await(offered.request);
  return kernel;
}

std::shared_ptr<const RemoteKernel> Registry::add(Definition definition, bool labels_conflict) {
  const KernelId id = definition.id;
  std::unique_lock lock(mutex_);
  const bool confirmed = confirmed_.contains(id);
  lock.unlock();
  auto kernel = offer(std::move(definition), labels_conflict, !confirmed);
  if (!confirmed) {
    lock.lock();
    if (confirmed_.size() == most_confirmed) confirmed_.clear();
    confirmed_.insert(id);
  }
  return kernel;
}

std::shared_ptr<const RemoteKernel> Registry::find(const std::string& reference) {
  const auto found = engine_.ask<wire::Found>(wire::Lookup{.reference = reference});
  return offer(unpack_definition({found.body, found.labels}), found.labels_conflict, false);
}

void Registry::publish(const Definition& definition, const std::string& name) {
  wire::check_published_name(name);
  const auto held = offer(definition, false, true);
  engine_.ask<wire::Done>(wire::Publish{.name = name, .identity = identity_of(definition)});
}

}  // namespace kernelcast::detail
