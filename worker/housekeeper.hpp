// Undoes what a task has done to its runner's process, so that no later task suffers from it.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <vector>

#include <sys/resource.h>

#include "worker/kernel_habits.hpp"

namespace kernelcast::worker {

/// Takes the process as it finds it for the way that it should be. Belongs to the thread that runs
/// tasks.
class Housekeeper {
 public:
  Housekeeper();

  /// Whether to `tidy` after such a task. Takes no system call.
  [[nodiscard]] static bool is_needed(const Habits& habits, std::int64_t run_ns);
  /// False if the process is beyond repair. Descriptors that the task left open stay so, since its
  /// kernel may keep them for its next task.
  bool tidy(const Habits& habits);

 private:
  /// Zero for a descriptor that is closed.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  static constexpr std::array limited{RLIMIT_AS,     RLIMIT_CPU,   RLIMIT_DATA, RLIMIT_FSIZE,
                                      RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_STACK};

  static FileId file_at(int descriptor);
  bool restore_limits();
  [[nodiscard]] bool has_its_descriptors() const;

  Descriptor folder_;
  FileId folder_id_;
  std::vector<FileId> files_;  ///< By descriptor.
  std::array<rlimit, limited.size()> limits_{};
  std::uint64_t most_descriptors_;
  mode_t umask_;
  sigset_t blocked_{};
  struct sigaction on_write_{};
};

}  // namespace kernelcast::worker
