// Writes the row and setup functions in the kernel's own language, so that Clang lowers their
// calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <kernelcast/source.hpp>

#include "kernel_registry/compiler/call_plan.hpp"

namespace kernelcast::compiler {

/// Which of the user's functions is wrapped.
enum class Purpose : std::uint8_t { entry, setup };

// The text spells none of the user's names. It expects these to be declared:

/// A constant pointer to the function.
std::string function_alias(Purpose purpose);
/// The type of one of its parameters, without reference or qualifiers.
std::string parameter_type_alias(Purpose purpose, std::size_t index);
/// Where that parameter is a function: the type of its own parameter at `position`, or one past the
/// last, the type that it returns.
std::string callee_type_alias(Purpose purpose, std::size_t index, std::size_t position);

/// No macro may apply to the text. The two purposes' texts may be in one source or in two.
std::string write_wrapper(const CallPlan& plan, Purpose purpose, Language language);

}  // namespace kernelcast::compiler
