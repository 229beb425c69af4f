#include "store/mapping.hpp"

#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::store {

std::size_t page_bytes() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

void throw_shortage(std::string_view verb, std::size_t size_bytes) {
  const int cause = errno;
  std::string_view advice = "free some memory, or work on smaller parts";
  if (cause == EMFILE || cause == ENFILE) advice = "hold fewer large values, or raise `ulimit -n`";
  if (cause == EFBIG) advice = "raise `ulimit -f`";
  throw LimitError(fmt::format("can't {} a value of {}: {}; {}", verb, describe_size(size_bytes),
                               std::generic_category().message(cause), advice));
}

std::byte* reserve_addresses(std::size_t size_bytes) {
  const std::size_t length = round_up(size_bytes, page_bytes());
  const std::size_t slack = length >= huge_page_bytes ? huge_page_bytes : 0;
  void* const found = ::mmap(nullptr, length + slack, PROT_NONE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (found == MAP_FAILED) throw_shortage("map", size_bytes);
  auto* const start = static_cast<std::byte*>(found);
  if (slack == 0) return start;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t before = round_up(address, huge_page_bytes) - address;
  if (before != 0) ::munmap(start, before);
  ::munmap(start + before + length, slack - before);
  return start + before;
}

std::byte* map_file(int file, std::size_t size_bytes, int protection, int flags) {
  std::byte* const place = size_bytes >= huge_page_bytes ? reserve_addresses(size_bytes) : nullptr;
  void* const mapped =
      ::mmap(place, size_bytes, protection, flags | (place != nullptr ? MAP_FIXED : 0), file, 0);
  if (mapped != MAP_FAILED) return static_cast<std::byte*>(mapped);
  const int cause = errno;
  if (place != nullptr) ::munmap(place, size_bytes);
  errno = cause;
  throw_shortage("map", size_bytes);
}

Bytes map_to_read(int file, std::size_t size_bytes) {
  if (size_bytes == 0) return {};
  std::byte* const start = map_file(file, size_bytes, PROT_READ, MAP_SHARED);
  return {std::shared_ptr<void>(start, [size_bytes](void* at) { ::munmap(at, size_bytes); }),
          {start, size_bytes}};
}

Descriptor reopen_to_read(int file) {
  return Descriptor(::open(fmt::format("/proc/self/fd/{}", file).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace kernelcast::store
