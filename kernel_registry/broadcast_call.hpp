// Runs a kernel at every position of a broadcast shape, and packs its results as whole arrays.
#pragma once

#include <cstdint>
#include <span>

#include "kernel_registry/call_frame.hpp"

namespace kernelcast {

/// `shape` is what `broadcast_shape` gave for these arguments, and has an axis at least. Throws an
/// ArgumentError, a KernelError or a LimitError, and may then have appended a part.
void call_over_shape(CallFrame& frame, std::span<const ValueView> arguments,
                     std::span<const std::uint8_t> leading, std::span<const std::int64_t> shape,
                     std::size_t max_result_bytes, ByteSink& sink);

}  // namespace kernelcast
