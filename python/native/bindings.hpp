// The parts of the extension module, each of which adds its own names to it.
#pragma once

#include <nanobind/nanobind.h>

namespace kernelcast::python {

namespace nb = nanobind;

void bind_errors(nb::module_& module);
void bind_definitions(nb::module_& module);
void bind_kernels(nb::module_& module);
void bind_lists(nb::module_& module);
void bind_cluster(nb::module_& module);

}  // namespace kernelcast::python
