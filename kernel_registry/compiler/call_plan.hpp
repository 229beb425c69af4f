// Joins a function's prototype and its `shapes` into a signature, and checks that they agree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernel_registry/compiler/prototype.hpp"
#include "kernel_registry/shapes.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::compiler {

/// Where one of the function's parameters comes from and goes to. A container that the function
/// may resize is among the returned values, and has no slot of its own unless it is also an input.
struct ArgumentPlan {
  std::optional<std::uint32_t> slot;
  std::optional<std::uint32_t> returned_slot;
};

struct CallPlan {
  Prototype prototype;
  Signature signature;
  std::vector<ArgumentPlan> arguments;  ///< One for each of the prototype's parameters.
  std::vector<std::string> warnings;
};

/// Throws a CompileError that names the kernel and the culprit.
CallPlan plan_call(Prototype prototype, const std::vector<Shape>& shapes);

}  // namespace kernelcast::compiler
