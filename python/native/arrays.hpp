// Reads other people's arrays. Each ArgumentError here goes on from "argument x ".
#pragma once

#include <string>
#include <string_view>

#include "bindings.hpp"
#include "wire/value.hpp"

namespace kernelcast::python {

/// A plain ndarray, as from `kernelcast._arrays.as_array`. `wanted` is for the message.
nb::object ndarray_from(nb::handle object, const Type& wanted);

/// Whether a kernel can read the ndarray's own memory as a dense array of `element`.
bool is_usable_in_place(nb::handle array, const Element& element);

/// A dense copy of the ndarray, by the "safe" rule, whatever its rank.
Value converted(nb::handle array, const Type& wanted);

/// "float64[3,4]" for an ndarray, and otherwise "a str" or the like.
std::string describe_object(nb::handle object);

[[noreturn]] void refuse(std::string_view given, const Type& wanted, std::string_view reason = {});

}  // namespace kernelcast::python
