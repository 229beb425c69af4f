#include "held_kernels.hpp"

#include <algorithm>

namespace kernelcast::python {
namespace {

constexpr std::size_t most_held = 256;

/// Copies of one definition share their bytes, which then needn't be read.
bool same(const Bytes& one, const Bytes& other) {
  return (one.data() == other.data() && one.size() == other.size()) || one == other;
}

}  // namespace

HeldKernels::Kernel HeldKernels::find(const Definition& definition) {
  for (auto at = entries_.lower_bound(definition.id);
       at != entries_.end() && at->first == definition.id; ++at) {
    Entry& entry = at->second;
    if (!same(entry.kernel->definition().packed.labels, definition.packed.labels)) continue;
    entry.last_use = ++uses_;
    return entry.kernel;
  }
  return nullptr;
}

void HeldKernels::add(Kernel kernel) {
  if (find(kernel->definition())) return;
  if (entries_.size() == most_held) {
    entries_.erase(std::ranges::min_element(entries_, {},
                                            [](const auto& held) { return held.second.last_use; }));
  }
  const KernelId id = kernel->definition().id;
  entries_.emplace(id, Entry{std::move(kernel), ++uses_});
}

}  // namespace kernelcast::python
