// Plans the calls of an entry and its setup function, which share `shapes` and one signature.
#pragma once

#include <vector>

#include "kernel_registry/compiler/call_plan.hpp"

namespace kernelcast::compiler {

struct SharedShapes {
  std::vector<Shape> entry;
  std::vector<Shape> setup;
};

/// A shape goes to each function that has a pointer or container of its name, and "setup_NAME" to
/// the setup function alone. Throws a CompileError for an output of the setup function.
SharedShapes share_shapes(const std::vector<Shape>& shapes, const Prototype& entry,
                          const Prototype& setup);

/// Gives both plans one signature, in which the setup's parameters follow the entry's. Where both
/// take an argument of one name, the setup's becomes "setup_NAME".
void join_plans(CallPlan& entry, CallPlan& setup);

}  // namespace kernelcast::compiler
