// Notes the line at which a kernel with `debug` crashed, from within the dying process.
#pragma once

#include <span>
#include <string>

#include "support/files.hpp"

namespace kernelcast {

/// From now on, a fatal signal on a thread that has a `debug` kernel's code on its stack writes
/// "file:line" and a NUL to `note`, and still ends the process. The place is the innermost one in
/// the user's own source. Call it once, before loading kernels; `note` must last. No handler is
/// installed until such a kernel is loaded.
void note_crash_sites_in(std::span<char> note);

/// For the loader, before it loads `code` by `path`, so that constructors are covered. Returns
/// whether crashes in that code will be noted.
bool watch_for_crashes(const Descriptor& code, const std::string& path);

/// Lets this thread handle a signal even when its stack has overflowed. Cheap after the first call.
void provide_signal_stack();

}  // namespace kernelcast
