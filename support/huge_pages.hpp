// Huge pages for large blocks on the heap. Filling one is otherwise mostly page faults.
#pragma once

#include <cstddef>

namespace kernelcast {

/// Smaller blocks gain too little.
constexpr std::size_t large_block_bytes = std::size_t{4} << 20;

/// For every page that these bytes touch.
void advise_huge_pages(void* data, std::size_t size_bytes);

}  // namespace kernelcast
