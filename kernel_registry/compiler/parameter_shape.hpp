// Joins one parameter's declaration with what `shapes` says of it.
//
// Where the two disagree, these throw a CompileError that names the function and the parameter.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "kernel_registry/compiler/prototype.hpp"
#include "kernel_registry/shapes.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::compiler {

inline bool any_unknown(const std::vector<Formula>& axes) {
  return std::ranges::any_of(axes, &Formula::empty);
}

/// Every shape must be for one of the `names` of the function's parameters.
void check_shape_names(const std::string& function, const std::vector<std::string>& names,
                       const std::vector<Shape>& shapes);

Role role_of(const Prototype& prototype, const Declared& declared, const Shape& shape);

/// The declared axes, with those that `shapes` gives in their place.
std::vector<Formula> axes_of(const Prototype& prototype, const Declared& declared,
                             const Shape& shape);

/// For a parameter that has a slot of its own. Too many axes are a LimitError.
void check_axes(const Prototype& prototype, const Declared& declared, const Parameter& parameter,
                const std::vector<Formula>& axes);

/// A warning if `axes` may differ from the length declared for an array parameter, on which the
/// code may well rely.
std::optional<std::string> warning_if_overridden(const Prototype& prototype,
                                                 const Declared& declared,
                                                 const std::vector<Formula>& axes);

}  // namespace kernelcast::compiler
