#include "worker/runner_heap.hpp"

#include <cerrno>

#include <malloc.h>
#include <poll.h>

namespace kernelcast::worker {
namespace {

/// As far as glibc would raise it by itself.
constexpr int largest_heap_block_bytes = 32 << 20;
constexpr int max_kept_bytes = 4 * largest_heap_block_bytes;
constexpr int quiet_ms = 1000;

}  // namespace

void keep_freed_memory() {
  ::mallopt(M_MMAP_THRESHOLD, largest_heap_block_bytes);
  ::mallopt(M_TRIM_THRESHOLD, max_kept_bytes);
}

bool release_freed_memory_if_quiet(int socket) {
  pollfd watched{socket, POLLIN, 0};
  int ready = 0;
  do {
    ready = ::poll(&watched, 1, quiet_ms);
  } while (ready < 0 && errno == EINTR);
  if (ready == 0) ::malloc_trim(0);
  return ready == 0;
}

}  // namespace kernelcast::worker
