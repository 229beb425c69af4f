// Turns the names in `shapes` into a signature's dimensions, extents and trims.
#pragma once

#include <vector>

#include "kernel_registry/compiler/call_plan.hpp"

namespace kernelcast::compiler {

/// Completes a plan that has all its slots. `axes` has an entry for each of its signature's
/// parameters. Throws a CompileError for a name that nothing gives a value, or that is misused.
void resolve_shape_names(CallPlan& plan, const std::vector<std::vector<Formula>>& axes,
                         const std::vector<Shape>& shapes);

}  // namespace kernelcast::compiler
