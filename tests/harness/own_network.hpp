// Runs a test in a network namespace of its own, which it may change as it likes.
#pragma once

#include <string>
#include <vector>

#include <sys/types.h>

#include "harness/programs.hpp"

namespace kernelcast::testing {

/// The name of a process's network namespace.
std::string network_of(pid_t pid);

/// Runs the current test again, as root of a user namespace whose network has nothing in it, and
/// checks that it passed. Returns false in that second run, which is the one to do the test's work.
[[nodiscard]] bool delegated_to_own_network();

/// Runs `ip` after `launcher`. Throws an Error if it fails, or if this isn't that second run.
void ip(const std::vector<std::string>& arguments, Launcher launcher = {});

}  // namespace kernelcast::testing
