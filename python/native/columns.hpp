// A map's columns, from Python's objects and back.
#pragma once

#include <string_view>

#include "bindings.hpp"
#include "kernel_registry/signature.hpp"
#include "wire/column.hpp"

namespace kernelcast::python {

/// Copies `content`: one value if it is whole, an array with an axis for the rows if it is dense,
/// and otherwise a list of values. Throws an ArgumentError.
Column column_from(std::string_view kernel, const Port& input, Layout layout, nb::handle content);

/// A copy: one array if the rows have one shape. Strings, bytes and rows of several shapes give a
/// list.
nb::object object_of(const Column& column);

}  // namespace kernelcast::python
