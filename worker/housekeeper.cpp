#include "worker/housekeeper.hpp"

#include <cfenv>
#include <ctime>
#include <fstream>
#include <string>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "worker/last_words.hpp"
#include "worker/output_marker.hpp"
#include "worker/resources.hpp"

namespace kernelcast::worker {
namespace {

/// A library's habits are unknown, and after so long a task tidying costs nothing to speak of.
constexpr std::int64_t long_task_ns = 1'000'000;

/// Intrinsics change the mode with no import to show for it.
bool has_odd_floating_point_mode() {
#if defined(__x86_64__)
  constexpr unsigned flags = 0x3F;
  constexpr unsigned usual = 0x1F80;
  return (__builtin_ia32_stmxcsr() & ~flags) != usual;
#else
  return false;
#endif
}

void stop_interval_timers() {
  const itimerval never{};
  for (const auto timer : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF}) {
    ::setitimer(timer, &never, nullptr);
  }
}

void stop_posix_timers() {
  const itimerspec never{};
  std::ifstream timers("/proc/self/timers");
  for (std::string word; timers >> word;) {
    if (int id = 0; word == "ID:" && timers >> id) {
      ::syscall(SYS_timer_settime, id, 0, &never, nullptr);
    }
  }
}

/// But for SIGPIPE, which libraries ignore once and for all.
void heed_ignored_signals() {
  for (int number = 1; number <= SIGSYS; ++number) {
    struct sigaction action{};
    if (number != SIGPIPE && ::sigaction(number, nullptr, &action) == 0 &&
        action.sa_handler == SIG_IGN) {
      std::signal(number, SIG_DFL);
    }
  }
  catch_fatal_signals();
}

}  // namespace

Housekeeper::Housekeeper()
    : folder_(::open(".", O_PATH | O_CLOEXEC)),
      folder_id_(file_at(AT_FDCWD)),
      most_descriptors_(descriptor_limit() / 4 * 3),
      umask_(::umask(0)) {
  ::umask(umask_);
  for (int descriptor = 0; file_at(descriptor) != FileId(); ++descriptor) {
    files_.push_back(file_at(descriptor));
  }
  for (std::size_t index = 0; index < limited.size(); ++index) {
    ::getrlimit(limited[index], &limits_[index]);
  }
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked_);
  ::sigaction(OutputMarker::write_signal, nullptr, &on_write_);
}

bool Housekeeper::is_needed(const Habits& habits, std::int64_t run_ns) {
  return habits.meddles || run_ns > long_task_ns || has_odd_floating_point_mode();
}

bool Housekeeper::tidy(const Habits& habits) {
  std::fesetenv(FE_DFL_ENV);
  ::umask(umask_);
  stop_interval_timers();
  const bool usable = restore_limits() && has_its_descriptors() &&
                      (file_at(AT_FDCWD) == folder_id_ || ::fchdir(folder_.get()) == 0);
  if (usable && habits.uses_signals) {
    stop_posix_timers();
    heed_ignored_signals();
  }
  ::sigaction(OutputMarker::write_signal, &on_write_, nullptr);
  // A fatal signal that was held back now ends the task that it was meant for.
  ::pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
  return usable;
}

Housekeeper::FileId Housekeeper::file_at(int descriptor) {
  struct stat status{};
  if (::fstatat(descriptor, "", &status, AT_EMPTY_PATH) != 0) return {};
  return {status.st_dev, status.st_ino};
}

bool Housekeeper::restore_limits() {
  for (std::size_t index = 0; index < limited.size(); ++index) {
    rlimit now{};
    ::getrlimit(limited[index], &now);
    if (now.rlim_cur < limits_[index].rlim_cur &&
        ::setrlimit(limited[index], &limits_[index]) != 0) {
      return false;
    }
  }
  return true;
}

bool Housekeeper::has_its_descriptors() const {
  for (std::size_t descriptor = 0; descriptor < files_.size(); ++descriptor) {
    if (file_at(static_cast<int>(descriptor)) != files_[descriptor]) return false;
  }
  const Descriptor first_free(::dup(STDIN_FILENO));
  return first_free && std::cmp_less(first_free.get(), most_descriptors_);
}

}  // namespace kernelcast::worker
