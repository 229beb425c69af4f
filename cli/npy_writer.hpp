// Writes results in NumPy's .npy format.
#pragma once

#include <string>

#include "cli/results.hpp"

namespace kernelcast::cli {

enum class RowAxis : bool { none, first };

/// Throws an ArgumentError if a result is of a kind that the format has no place for.
void check_fits_npy(std::span<const Port> ports);

/// One array, which is structured if there are several results; there is at least one. Strings are
/// NumPy's `str`, and bytes are uint8. A row that failed holds NaN in its floats and zero in the
/// rest. Throws an ArgumentError if rows differ in shape.
std::string npy_of(const Results& results, RowAxis row_axis);

}  // namespace kernelcast::cli
