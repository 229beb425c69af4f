// System calls that the oldest supported C library, glibc 2.28, has no function for.
#pragma once

#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

namespace kernelcast {

/// Safe in a signal handler.
inline pid_t thread_id() { return static_cast<pid_t>(::syscall(SYS_gettid)); }

/// A descriptor that becomes readable when the process ends, or -1 with `errno` set.
inline int open_pidfd(pid_t process) {
  // The same on every architecture, and missing from the headers of Linux before 5.3.
  constexpr long pidfd_open_call = 434;
  return static_cast<int>(::syscall(pidfd_open_call, process, 0));
}

}  // namespace kernelcast
