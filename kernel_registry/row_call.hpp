// Runs a kernel over the rows of a `map`, as many at a time as have one shape.
#pragma once

#include <cstdint>
#include <span>

#include "kernel_registry/call_frame.hpp"
#include "wire/column.hpp"

namespace kernelcast {

/// Takes a column for each of the frame's inputs, and appends a packed column for each result.
/// Throws an ArgumentError, a KernelError or a LimitError, and may then have appended a part.
void call_over_rows(CallFrame& frame, std::span<const ColumnView> columns, std::int64_t rows,
                    std::size_t max_result_bytes, ByteSink& sink);

}  // namespace kernelcast
