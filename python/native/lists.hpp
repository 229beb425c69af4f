// Python's sequences as list values, and the types that objects have where no kernel says.
// Each ArgumentError here goes on from "argument x ".
#pragma once

#include <optional>

#include "bindings.hpp"
#include "wire/value.hpp"

namespace kernelcast::python {

/// Each item converts as an argument of its own would.
Value list_from(nb::handle object, const Type& wanted);

/// Empty unless `object` holds strings, bytes values, or arrays whose shapes differ.
std::optional<Type> list_type_of(nb::handle object);

/// A copy of a number, a string, bytes, an array or a list, in the type that it has by itself.
Value own_value(nb::handle object);

}  // namespace kernelcast::python
