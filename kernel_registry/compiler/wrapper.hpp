// Writes the row function in the kernel's own language, so that Clang lowers the call to the entry.
#pragma once

#include <cstddef>
#include <string>

#include <kernelcast/source.hpp>

#include "kernel_registry/compiler/call_plan.hpp"

namespace kernelcast::compiler {

// The text spells none of the user's names. It expects these to be declared:

/// A constant pointer to the entry.
constexpr const char* entry_alias = "__kernelcast_function";
/// The type of one of the entry's parameters, without reference or qualifiers.
std::string parameter_type_alias(std::size_t index);

/// No macro may apply to the text.
std::string write_wrapper(const CallPlan& plan, Language language);

}  // namespace kernelcast::compiler
