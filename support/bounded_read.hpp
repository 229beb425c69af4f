// Reads a file that has a limit of its own on its size.
#pragma once

#include <cstdint>
#include <filesystem>

#include "support/bytes.hpp"

namespace kernelcast {

/// Like `read_file`, but throws a LimitError rather than read more than `max_bytes`.
Buffer read_file_within(const std::filesystem::path& path, std::uint64_t max_bytes);

}  // namespace kernelcast
