#include "support/bytes.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include <fmt/core.h>
#include <malloc.h>

#include "support/huge_pages.hpp"

namespace kernelcast {

Buffer::~Buffer() { std::free(allocation_); }

void Buffer::swap(Buffer& other) noexcept {
  std::swap(allocation_, other.allocation_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  std::swap(capacity_, other.capacity_);
}

// Aligned by hand, because realloc moves a large block without copying it and has no aligned form.
void Buffer::grow(std::size_t capacity) {
  capacity = std::max({capacity, 2 * capacity_, alignment});
  if (capacity > PTRDIFF_MAX) throw std::bad_alloc();
  const std::ptrdiff_t old_offset = data_ - static_cast<std::byte*>(allocation_);
  void* const allocation = std::realloc(allocation_, capacity + alignment);
  if (allocation == nullptr) throw std::bad_alloc();
  // Advice for only a part would split the mapping, which realloc could then no longer move.
  if (capacity >= large_block_bytes)
    advise_huge_pages(allocation, ::malloc_usable_size(allocation));

  auto* const start = static_cast<std::byte*>(allocation);
  const auto address = reinterpret_cast<std::uintptr_t>(allocation);
  data_ = start + (round_up(address, alignment) - address);
  if (data_ != start + old_offset) std::memmove(data_, start + old_offset, size_);
  allocation_ = allocation;
  capacity_ = capacity;
}

Bytes::Bytes(Buffer buffer) : bytes_(buffer.span()) {
  owner_ = std::make_shared<const Buffer>(std::move(buffer));
}

void ByteReader::throw_short(std::size_t wanted) const {
  throw FormatError(fmt::format("the data is cut short: {} bytes were expected at offset {} of {}",
                                wanted, offset_, bytes_.size()));
}

}  // namespace kernelcast
