// A kernel's results as Python's objects.
#pragma once

#include <memory>

#include "bindings.hpp"
#include "kernel_registry/handed_array.hpp"
#include "wire/column.hpp"

namespace kernelcast::python {

/// An array of this size is worth using in place.
constexpr std::size_t large_result_bytes = std::size_t{64} << 10;

/// A number, a `str`, `bytes`, a NumPy record, a writable array, or a list whose arrays are views
/// of one buffer. If `owner` is set, it keeps the value's memory alive and nothing else will read
/// that, so a large array may use it in place.
nb::object object_of(const Type& type, ValueView value, const std::shared_ptr<void>& owner);

/// The same, for a caller that has kept `dtype_of(element)`.
nb::object object_of(const Element& element, nb::handle dtype, std::uint32_t rank, ValueView value,
                     const std::shared_ptr<void>& owner);

/// A list with a copy of each row, of rank 1 and up. Arrays are views of one buffer.
nb::object list_object(const Column& rows);

/// A writable array that frees the kernel's block when it and its views are gone.
nb::object array_owning(const Type& type, nb::handle dtype, HandedArray array);

void bind_results(nb::module_& module);

}  // namespace kernelcast::python
