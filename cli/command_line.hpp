// Reads a command line, and runs the command that it names.
#pragma once

#include <span>

#include "cli/commands.hpp"

namespace kernelcast::cli {

/// `words` come after the program's name. Throws an ArgumentError for wrong use, and whatever the
/// command throws.
Exit run_command_line(std::span<char*> words);

}  // namespace kernelcast::cli
