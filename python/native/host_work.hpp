// What lets another engine's worker processes share compiling, count it, and run calls elsewhere.
#pragma once

#include <span>

#include "bindings.hpp"

namespace kernelcast::python {

/// Offers a call in this process to the function that `intercept_calls` was given. Returns its
/// result, or null if the call is to run here.
nb::object intercept(nb::handle kernel, nb::handle specialization,
                     std::span<PyObject* const> arguments);

void bind_host_work(nb::module_& module);

}  // namespace kernelcast::python
