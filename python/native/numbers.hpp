// One of Python's numbers as a kernel's: floats round, and integers must fit.
#pragma once

#include <cstddef>

#include "bindings.hpp"
#include "wire/type.hpp"

namespace kernelcast::python {

/// Python's own numbers and their subclasses, and NumPy's integers. These convert by their value,
/// and NumPy's other scalars as arrays do.
bool is_number(nb::handle object);

/// Writes an `element` at `to`, which needs no alignment. False if `object` is no number, or is of
/// a kind that doesn't convert. The ArgumentError for an integer that doesn't fit goes on from
/// "argument x ".
bool store_number(nb::handle object, const Element& element, std::byte* to);

}  // namespace kernelcast::python
