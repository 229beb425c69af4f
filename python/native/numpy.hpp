// NumPy's C API, with one table of its functions for the whole module.
#pragma once

#include "bindings.hpp"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL kernelcast_numpy_api
#ifndef KERNELCAST_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

namespace kernelcast::python {

/// Fills the table. `bind_kernels` calls it.
void import_numpy();

inline PyArrayObject* as_ndarray(nb::handle array) {
  return reinterpret_cast<PyArrayObject*>(array.ptr());
}

inline PyArray_Descr* as_descr(nb::handle dtype) {
  return reinterpret_cast<PyArray_Descr*>(dtype.ptr());
}

/// Takes over the new reference that a function of a C API returned, or throws its error.
template <class T>
nb::object checked(T* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject*>(made));
}

}  // namespace kernelcast::python
