#include "client/lineage.hpp"

#include "client/remote_kernel.hpp"

namespace kernelcast::detail {
namespace {

/// What a container and the allocator add to each element.
constexpr std::size_t overhead_bytes = 48;
constexpr std::size_t node_bytes = sizeof(Lineage::Origin) + (2 * overhead_bytes);
constexpr std::size_t edge_bytes = (2 * sizeof(wire::TaskId)) + overhead_bytes;

std::size_t cost_bytes(const RemoteKernel& kernel) {
  constexpr std::size_t signature_bytes = 4096;
  const auto& packed = kernel.definition().packed;
  return signature_bytes + packed.body.size() + packed.labels.size();
}

}  // namespace

void Lineage::add(wire::TaskId value, const RemoteKernel& kernel, KeptTask task) {
  Node& node = node_of(value);
  for (const wire::TaskId input : task.inputs()) {
    node_of(input);
    edges_.emplace(input, value);
    size_bytes_ += edge_bytes;
  }
  node.cost_bytes = task.shrink();
  size_bytes_ += node.cost_bytes;
  node.task = std::move(task);
  node.kernel = hold_kernel(kernel);
  if (size_bytes_ > most_bytes_) drop_task(value);
}

void Lineage::drop_task(wire::TaskId value) {
  const auto found = nodes_.find(value);
  if (found == nodes_.end()) return;
  remove_task(value, found->second);
  prune();
}

bool Lineage::needs(wire::TaskId value) const {
  const auto edge = edges_.lower_bound({value, 0});
  return edge != edges_.end() && edge->first == value;
}

void Lineage::retire(wire::TaskId value, std::optional<Bytes> content) {
  const auto found = nodes_.find(value);
  if (found == nodes_.end()) return;
  Node& node = found->second;
  node.live = false;
  const std::size_t content_bytes = content ? content->size() + (4 * overhead_bytes) : 0;
  if (content && size_bytes_ + content_bytes <= most_bytes_) {
    remove_task(value, node);
    node.content = std::move(content);
    node.cost_bytes = content_bytes;
    size_bytes_ += content_bytes;
  }
  changed_.push_back(value);
  prune();
}

void Lineage::clear() {
  for (const auto& [ref, kernel] : std::exchange(kernels_, {})) offers_->unpin(ref);
  nodes_.clear();
  edges_.clear();
  size_bytes_ = 0;
}

Lineage::Origin* Lineage::find(wire::TaskId value) {
  const auto found = nodes_.find(value);
  return found == nodes_.end() ? nullptr : &found->second;
}

Lineage::Node& Lineage::node_of(wire::TaskId value) {
  const auto [entry, is_new] = nodes_.try_emplace(value);
  if (is_new) size_bytes_ += node_bytes;
  return entry->second;
}

const RemoteKernel* Lineage::hold_kernel(const RemoteKernel& kernel) {
  Kernel& held = kernels_[kernel.ref()];
  if (held.tasks++ == 0) {
    held.twin = kernel.twin();
    size_bytes_ += cost_bytes(kernel);
    offers_->pin(kernel.ref());
  }
  return held.twin.get();
}

void Lineage::release_kernel(wire::KernelRef ref) {
  const auto held = kernels_.find(ref);
  if (--held->second.tasks > 0) return;
  size_bytes_ -= cost_bytes(*held->second.twin);
  kernels_.erase(held);
  offers_->unpin(ref);
}

void Lineage::remove_task(wire::TaskId value, Node& node) {
  if (!node.task) return;
  for (const wire::TaskId input : node.task->inputs()) {
    edges_.erase({input, value});
    size_bytes_ -= edge_bytes;
    changed_.push_back(input);
  }
  changed_.push_back(value);
  size_bytes_ -= std::exchange(node.cost_bytes, 0);
  release_kernel(std::exchange(node.kernel, nullptr)->ref());
  node.task.reset();
}

void Lineage::prune() {
  while (!changed_.empty()) {
    const wire::TaskId value = changed_.back();
    changed_.pop_back();
    review(value);
  }
}

void Lineage::review(wire::TaskId value) {
  const auto found = nodes_.find(value);
  if (found == nodes_.end()) return;
  Node& node = found->second;
  const bool is_used = (node.live && node.task) || needs(value);
  if (is_used && (node.live || node.task || node.content)) return;
  while (needs(value)) {
    const wire::TaskId dependant = edges_.lower_bound({value, 0})->second;
    remove_task(dependant, nodes_.at(dependant));
  }
  remove_task(value, node);
  size_bytes_ -= node_bytes + node.cost_bytes;
  nodes_.erase(found);
}

}  // namespace kernelcast::detail
