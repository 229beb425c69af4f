// Works out what binding does to a signature: which slots go, and which dimensions become known.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/definition.hpp"

namespace kernelcast::compiler {

/// What becomes of one slot.
struct SlotFate {
  /// Its number afterwards, unless it goes.
  std::optional<std::uint32_t> slot;
  /// Its content from now on. A slot that has this and stays is an inout that became an output.
  std::optional<Value> constant;
};

struct BoundSignature {
  Signature signature;
  std::vector<SlotFate> fates;  ///< For each slot of the kernel as it was.
};

/// Throws a CompileError, without the kernel's name, if an argument doesn't fit.
BoundSignature bind_signature(const Signature& signature,
                              std::span<const compiler_protocol::BindRequest::Argument> arguments);

}  // namespace kernelcast::compiler
