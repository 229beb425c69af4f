#include "support/huge_pages.hpp"

#include <cstdint>

#include <sys/mman.h>
#include <unistd.h>

namespace kernelcast {

void advise_huge_pages(void* data, std::size_t size_bytes) {
  const auto page_bytes = static_cast<std::size_t>(::getpagesize());
  const std::size_t before = reinterpret_cast<std::uintptr_t>(data) % page_bytes;
  ::madvise(static_cast<std::byte*>(data) - before, before + size_bytes, MADV_HUGEPAGE);
}

}  // namespace kernelcast
