// Keeps a runner's freed memory while tasks keep coming, since new pages cost more than most
// kernels that fill them.
#pragma once

namespace kernelcast::worker {

/// Stops malloc from giving back after each task what the next would take again.
void keep_freed_memory();

/// Waits a second at most for `socket` to be readable. If it isn't, gives back the freed memory,
/// and returns true.
bool release_freed_memory_if_quiet(int socket);

}  // namespace kernelcast::worker
