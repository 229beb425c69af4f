// The definitions that a client keeps on its cluster between calls.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "client/remote_kernel.hpp"

namespace kernelcast::python {

/// Lets go of the one unused for longest when it is full. Guarded by the GIL.
class HeldKernels {
 public:
  using Kernel = std::shared_ptr<const detail::RemoteKernel>;

  /// One with this ID and these labels, or null.
  Kernel find(const Definition& definition);
  void add(Kernel kernel);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Kernel kernel;
    std::uint64_t last_use;
  };

  std::multimap<KernelId, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace kernelcast::python
