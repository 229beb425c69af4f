// What `bind` fixes a parameter to.
#pragma once

#include <cstdint>
#include <variant>

#include "kernel_registry/definition.hpp"
#include "wire/value.hpp"

namespace kernelcast {

struct Binding {
  /// Of one of `inputs_of` or `unbound_of` the kernel's signature.
  std::uint32_t slot = 0;
  /// A constant of exactly the parameter's type, or for a function pointer a kernel.
  std::variant<Value, Definition> to;
};

}  // namespace kernelcast
