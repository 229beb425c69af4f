// Has a runner say how it ends: its worker then needn't wait for a core dump, or for its memory to
// be taken apart, and learns what an exit status doesn't tell.
#pragma once

#include "worker/mailbox.hpp"

namespace kernelcast::worker {

/// Once, on the thread that runs tasks. `board` lasts as long as the process.
void prepare_last_words(mailbox::Board& board);

/// Again whenever a kernel may have changed their handlers. A kernel's own are left alone.
void catch_fatal_signals();

/// Whether any other thread must be one that an earlier task left behind.
void set_other_threads_stray(bool stray);

/// Ends the process.
[[noreturn]] void leave_runner(mailbox::Cause cause);

}  // namespace kernelcast::worker
