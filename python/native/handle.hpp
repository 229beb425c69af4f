// Python's `Handle`: a value that was put.
#pragma once

#include <string>

#include "bindings.hpp"
#include "client/session.hpp"

namespace kernelcast::python {

struct Handle {
  nb::object future;  ///< Of the put, which is done from the start.
  std::string description;

  /// `client` holds `session`. Throws an ArgumentError for an object that is no value.
  static Handle put(nb::handle client, detail::Session& session, nb::handle value);

  static void bind(nb::module_& module);

  /// Null for any other object.
  static const Handle* from(PyObject* object);
};

}  // namespace kernelcast::python
