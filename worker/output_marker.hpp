// The runner's end of the pipe that it prints to: it marks where each task's output ends.
#pragma once

#include <csignal>

#include "worker/mailbox.hpp"

namespace kernelcast::worker {

/// Asking the pipe whether a task wrote to it would take a system call for each. Instead the pipe
/// sends a signal at a task's first write, which arrives before that write returns.
///
/// A process has one, on the thread that runs tasks.
class OutputMarker {
 public:
  /// Ignored by default, so harmless to a kernel that resets its handlers.
  static constexpr int write_signal = SIGURG;

  /// Also stops the standard streams from buffering, so that a crash loses nothing. `token`
  /// outlives this, and is set before the first task.
  explicit OutputMarker(const mailbox::Token& token);

  /// Marks the end of this task's output if there may be any, and tells whether it did. A task is
  /// marked `regardless` if it may have ignored the signal, or had threads whose writes outran it.
  bool end_task(std::uint32_t index, bool regardless);
  /// Whether a kernel has closed or replaced its descriptor, so that no task can be marked.
  [[nodiscard]] bool is_cut_off() const;

 private:
  const mailbox::Token& token_;
  Descriptor write_end_;  ///< Its own, since a kernel may close or redirect the standard ones.
  ino_t pipe_;
};

}  // namespace kernelcast::worker
