#include "worker/output_marker.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <iostream>

#include <fcntl.h>
#include <poll.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/system_calls.hpp"

namespace kernelcast::worker {
namespace {

/// A signal handler has no other way to its data than a global.
constinit std::atomic<bool> written = false;

bool ask_for_signal(bool wanted) {
  return ::fcntl(mailbox::output_fd, F_SETFL, O_NONBLOCK | (wanted ? O_ASYNC : 0)) == 0;
}

ino_t inode_of(const Descriptor& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 ? status.st_ino : 0;
}

void on_write(int /*signal*/) {
  const int error = errno;
  ask_for_signal(false);
  written = true;
  errno = error;
}

}  // namespace

OutputMarker::OutputMarker(const mailbox::Token& token)
    : token_(token),
      write_end_(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)),
      pipe_(inode_of(write_end_)) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  // These get buffers of their own from `sync_with_stdio(false)`.
  std::cout << std::unitbuf;
  std::clog << std::unitbuf;
  std::wcout << std::unitbuf;
  std::wclog << std::unitbuf;

  struct sigaction action{};
  action.sa_handler = on_write;
  action.sa_flags = SA_RESTART;
  sigset_t signals{};
  ::sigemptyset(&signals);
  ::sigaddset(&signals, write_signal);
  const f_owner_ex owner{F_OWNER_TID, thread_id()};
  if (!write_end_ || ::sigaction(write_signal, &action, nullptr) != 0 ||
      ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr) != 0 ||
      ::fcntl(mailbox::output_fd, F_SETFD, FD_CLOEXEC) != 0 ||
      ::fcntl(mailbox::output_fd, F_SETOWN_EX, &owner) != 0 ||
      ::fcntl(mailbox::output_fd, F_SETSIG, write_signal) != 0 || !ask_for_signal(true)) {
    throw_errno("can't watch what kernels print");
  }
}

bool OutputMarker::is_cut_off() const { return inode_of(write_end_) != pipe_; }

bool OutputMarker::end_task(std::uint32_t index, bool regardless) {
  // A kernel may have turned buffering back on.
  for (std::FILE* stream : {stdout, stderr}) {
    if (::__fpending(stream) != 0) std::fflush(stream);
  }
  if (!written && !regardless) return false;

  const mailbox::EndMark mark{token_, index};
  ssize_t count = 0;
  while ((count = ::write(write_end_.get(), &mark, sizeof mark)) < 0 &&
         (errno == EINTR || errno == EAGAIN)) {
    pollfd room{write_end_.get(), POLLOUT};
    ::poll(&room, 1, -1);
  }
  written = false;
  ask_for_signal(true);
  return count > 0;
}

}  // namespace kernelcast::worker
