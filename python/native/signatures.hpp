// Signatures as the named tuples of `kernelcast._signature`, and back.
#pragma once

#include <span>

#include "bindings.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::python {

nb::object to_python(const Type& type);
nb::object to_python(const Signature& signature);
nb::tuple to_python(std::span<const Port> ports);

Signature signature_from(nb::handle object);

}  // namespace kernelcast::python
