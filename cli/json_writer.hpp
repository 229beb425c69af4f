// Writes values as JSON, straight from their bytes, so that large results need no second copy.
#pragma once

#include <string>
#include <string_view>

#include <kernelcast/types.hpp>

#include "support/escapes.hpp"
#include "wire/value.hpp"

namespace kernelcast::cli {

/// Arrays and bytes are lists, structs are objects, and a complex number is {"real", "imag"}. JSON
/// has no NaN or infinities, so they are the strings "NaN", "Infinity" and "-Infinity".
void append_json(std::string& out, const Type& type, ValueView value);

std::string json_of(const Timing& timing);

}  // namespace kernelcast::cli
