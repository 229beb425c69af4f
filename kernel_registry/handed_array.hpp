// A returned array that stays in the memory where the kernel made it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

namespace kernelcast {

struct FreeBlock {
  void operator()(void* block) const { std::free(block); }
};

/// What a kernel gave up through abi::Call::offer.
using KernelBlock = std::unique_ptr<void, FreeBlock>;

struct HandedArray {
  std::size_t result;  ///< Its place among the kernel's results.
  std::vector<std::int64_t> extents;
  std::byte* data;  ///< Within `block`, which no other result uses.
  KernelBlock block;
};

}  // namespace kernelcast
