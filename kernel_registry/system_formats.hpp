// Reads the little that is needed of the system's own files: programs, and the linkers' lists.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast {

/// The hash that the linker put in a program, if it is among its first bytes, as is usual. Throws
/// FormatError.
std::string build_id_in(ByteSpan start);

/// The paths in ldconfig's file, less those that need more than the architecture's baseline.
std::vector<std::string> paths_in_loader_cache(std::string_view table);

/// The names in a linker script's INPUT and GROUP commands. None if the text is anything else.
std::vector<std::string> inputs_in_script(std::string text);

/// Such as "libm.so" or "libm.so.6".
bool is_library_file_name(std::string_view name);

}  // namespace kernelcast
