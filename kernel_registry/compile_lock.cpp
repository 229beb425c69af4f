#include "kernel_registry/compile_lock.hpp"

#include <algorithm>
#include <cerrno>
#include <thread>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast {
namespace {

/// A holder gives its file this length once it has an flock on it, which ends when the holder does.
/// Where flock doesn't work, a death is noticed as silence.
constexpr off_t flocked_length = 1;

constexpr std::chrono::milliseconds shortest_pause(1);
constexpr std::chrono::milliseconds longest_pause(20);

}  // namespace

CompileLock::CompileLock(CacheFiles files, std::string entry, const std::atomic<bool>& stop,
                         const std::function<void()>& on_waiting)
    : files_(std::move(files)), entry_(std::move(entry)) {
  for (; !try_to_take() && !files_.gone(); ++number_) {
    if (number_ == 0 && on_waiting) on_waiting();
    if (watch(stop) == Holder::finished) break;
  }
}

std::string CompileLock::name_of(unsigned number) const {
  return fmt::format("{}.{}{}", entry_, number, cache_ending::lock);
}

bool CompileLock::try_to_take() {
  const std::string name = name_of(number_);
  held_ = files_.open_file(name, O_RDWR | O_CREAT | O_EXCL);
  if (!held_ && (errno == EEXIST || errno == ENOENT)) return false;
  if (!held_) throw_errno(fmt::format("can't write {}", files_.path_of(entry_)));
  if (::flock(held_.get(), LOCK_EX | LOCK_NB) == 0) {
    std::ignore = ::ftruncate(held_.get(), flocked_length);
  }
  return true;
}

// Silence is measured in this process's own pauses, so clocks needn't agree, and time for which the
// waiter was suspended too doesn't count.
CompileLock::Holder CompileLock::watch(const std::atomic<bool>& stop) const {
  const std::string name = name_of(number_);
  const std::string next = name_of(number_ + 1);
  std::pair<std::time_t, long> last_renewal;
  std::chrono::milliseconds silence(0);
  for (std::chrono::milliseconds waited(0); !stop;) {
    // Opening it anew is what makes NFS ask its server.
    const Descriptor file = files_.open_file(name, O_RDONLY);
    struct stat status{};
    if (!file || ::fstat(file.get(), &status) != 0) break;
    if (files_.status_of(next)) return Holder::lost;
    if (status.st_size == flocked_length && ::flock(file.get(), LOCK_SH | LOCK_NB) == 0) {
      return files_.status_of(name) ? Holder::lost : Holder::finished;
    }
    const std::pair renewal(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (std::exchange(last_renewal, renewal) != renewal) silence = {};
    if (silence >= patience) return Holder::lost;
    const auto pause = std::clamp(waited / 20, shortest_pause, longest_pause);
    std::this_thread::sleep_for(pause);
    waited += pause;
    silence += pause;
  }
  return Holder::finished;
}

void CompileLock::renew() const {
  if (held_) ::futimens(held_.get(), nullptr);
}

void CompileLock::finish() {
  if (!held_) return;
  for (unsigned number = 0; number <= number_; ++number) files_.remove(name_of(number));
  held_.reset();
}

}  // namespace kernelcast
