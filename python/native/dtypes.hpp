// Kernels' element types as NumPy's dtypes, and back.
#pragma once

#include "bindings.hpp"
#include "kernel_registry/conversion.hpp"
#include "wire/type.hpp"

namespace kernelcast::python {

/// Text is the dtype "U", and a byte "S". A list has its items' dtype.
nb::object dtype_of(const Element& element);

/// With the dtype's own layout. Throws an ArgumentError for one that is no value's.
Element element_of(nb::handle dtype);

/// Any dtype, as `convert` takes it.
ForeignElement foreign_element_of(nb::handle dtype);

/// Whether an element of `dtype` has the very bytes of `element`.
bool is_laid_out_as(nb::handle dtype, const Element& element);

}  // namespace kernelcast::python
