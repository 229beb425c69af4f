// The runner's end of the pipe that it prints to: it marks where each task's output ends.
#pragma once

#include "worker/mailbox.hpp"

namespace kernelcast::worker {

/// Asking the pipe whether a task wrote to it would take a system call for each. Instead the pipe
/// sends a signal at a task's first write, which arrives before that write returns.
///
/// A process has one, on the thread that runs tasks.
class OutputMarker {
 public:
  /// Also stops the standard streams from buffering, so that a crash loses nothing. `token`
  /// outlives this, and is set before the first task.
  explicit OutputMarker(const mailbox::Token& token);

  /// Marks the end of this task's output if there may be any, and tells whether it did. Other
  /// threads' writes may outrun their signal, so a task that has some is always marked.
  bool end_task(std::uint32_t index, bool had_threads);

 private:
  const mailbox::Token& token_;
  Descriptor write_end_;  ///< Its own, since a kernel may close or redirect the standard ones.
};

}  // namespace kernelcast::worker
