// Values that are written out in Python: nested lists, with tuples or dicts for structs.
#pragma once

#include "bindings.hpp"
#include "wire/value.hpp"

namespace kernelcast::python {

bool is_literal(nb::handle object, const Element& element);

/// Each number converts as an argument of its own would. The value has the rank that `object` has.
/// The ArgumentError goes on from "argument x ".
Value value_of_literal(nb::handle object, const Type& wanted);

}  // namespace kernelcast::python
