// Reads NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string_view>

#include "kernel_registry/conversion.hpp"

namespace kernelcast::cli {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// The array points into `content`, and lies wholly within it. Throws an ArgumentError or a
/// LimitError that starts with `name`.
ForeignArray read_npy(ByteSpan content, std::string_view name);

}  // namespace kernelcast::cli
