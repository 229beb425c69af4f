// Turns another task's result, or a value that was put, into the type of the input that it fills.
#pragma once

#include "kernel_registry/signature.hpp"

namespace kernelcast {

constexpr bool is_number(Kind kind) { return kind <= Kind::complex128; }

/// Whether its elements are of this type already, or are numbers that `converted` takes.
bool converts(const Type& given, const Element& to);

/// Throws an ArgumentError for an integer that doesn't fit, and a FormatError unless `converts`.
Value converted(const Port& input, const Type& given, ValueView value);

/// Where each field of `to` is in a struct of another layout, found by name: only a client has the
/// names. Empty if the layouts are the same, or if a field is missing or doesn't convert safely.
Buffer field_plan(const Element& from, const Element& to);

/// Follows such a plan. `given` has no fields. Throws a FormatError or an ArgumentError.
Value rearranged(Type given, ValueView value, const Element& to, ByteReader& plan);

}  // namespace kernelcast
