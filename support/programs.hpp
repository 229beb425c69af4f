// Which release this is, and where its programs are.
#pragma once

#include <filesystem>
#include <string_view>

namespace kernelcast {

std::string_view version();

/// The path of a program such as "kernelcast-worker": in KERNELCAST_BIN_DIR, in the installation
/// of the shared object that holds this code, beside the running program, where this code was built
/// unless it is made to be installed, or on PATH, in that order. Throws a ClusterError that lists
/// those places if it is in none.
std::filesystem::path find_program(std::string_view name);

}  // namespace kernelcast
