#define KERNELCAST_IMPORTS_NUMPY
#include "numpy.hpp"

void kernelcast::python::import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}
