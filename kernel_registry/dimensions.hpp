// Works out a call's dimensions from its arguments, and refuses arguments that disagree.
#pragma once

#include <span>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// Not for use by two threads at once. Allocates nothing for each call.
class Dimensions {
 public:
  /// `signature` outlives this.
  explicit Dimensions(const Signature& signature);

  /// Takes one value for each of `inputs_of(signature)`. Throws an ArgumentError, without the
  /// kernel's name, if extents disagree, a dimension doesn't fit its parameter, or an output's
  /// extent is negative or divides by zero.
  void solve(std::span<const ValueView> inputs);

  /// Whether `solve` can fail or find anything. If not, callers may skip it.
  [[nodiscard]] bool matter() const;
};

}  // namespace kernelcast
