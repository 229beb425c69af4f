// Reads a value of a known type from text: a number, a string, or JSON lists and objects.
#pragma once

#include <string_view>

#include "wire/value.hpp"

namespace kernelcast::cli {

/// A string is the text itself, and so are bytes unless the text is a list. An array comes back
/// with the rank that its lists have, which may not be `type`'s: the caller knows best how to word
/// that. Throws an ArgumentError or a LimitError.
Value read_value(std::string_view text, const Type& type);

}  // namespace kernelcast::cli
