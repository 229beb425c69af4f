// Questions about a signature's extents and variables, for the code that checks and solves them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// Whether the caller gives its value.
inline bool is_passed(const Parameter& parameter) {
  return parameter.role == Role::input || parameter.role == Role::inout;
}

/// Whether the kernel gives it a value.
inline bool is_written(const Parameter& parameter) {
  return parameter.role == Role::output || parameter.role == Role::inout;
}

/// Whether a value of this type can be a length.
inline bool is_one_integer(const Type& type) {
  return type.rank == 0 && is_integer(type.element.kind);
}

/// Parameters and free variables together.
inline std::size_t variable_count(const Signature& signature) {
  return signature.parameters.size() + signature.free_variables.size();
}

/// The variable that is the whole of `extent`, if there is one.
inline std::optional<std::size_t> lone_variable(const Extent& extent) {
  if (extent.size() != 1 || extent.front().op != Term::Op::variable) return std::nullopt;
  return static_cast<std::size_t>(extent.front().value);
}

const std::string& name_of_variable(const Signature& signature, std::size_t variable);

/// As it would be written, such as "(n+1)/2", or ":" for any length.
std::string describe_extent(const Signature& signature, const Extent& extent);

/// The parameter's type with its extents, those of a string too: "float64[n,3]", "string[n]".
std::string describe_declared(const Signature& signature, const Parameter& parameter);

}  // namespace kernelcast
