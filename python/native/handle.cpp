#include "handle.hpp"

#include <array>

#include <fmt/core.h>
#include <nanobind/stl/string.h>

#include "arguments.hpp"
#include "dtypes.hpp"
#include "future.hpp"
#include "kernel_registry/cache_limit.hpp"
#include "lists.hpp"
#include "numpy.hpp"
#include "signatures.hpp"

namespace kernelcast::python {
namespace {

/// Set once, when the module is imported.
PyTypeObject* handle_type = nullptr;

bool is_python_number(PyObject* object) {
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object) ||
         PyComplex_CheckExact(object);
}

/// Whether it can be read where it is, where `own_value` would make a copy first.
bool is_plain_array(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return false;
  const PyArray_Descr* const dtype = PyArray_DESCR(as_ndarray(object));
  return PyTypeNum_ISNUMBER(dtype->type_num) && PyArray_ISNBO(dtype->byteorder);
}

Handle put_view(nb::handle client, detail::Session& session, const Type& type, ValueView view,
                bool weak) {
  nb::object outline =
      nb::module_::import_("kernelcast._outlines").attr("of_value")(to_python(type), weak);
  const std::string what =
      type.is_opaque() ? describe(type) : describe(type.element, {view.extents, type.rank});
  const std::size_t size_bytes = size_bytes_of(type, view.extents);
  Future::Call call{.client = nb::borrow(client), .job = session.put(type, view)};
  return {Future::make(std::move(call), std::move(outline)),
          size_bytes < 1024 ? what : fmt::format("{}, {}", what, describe_size(size_bytes))};
}

template <class Read>
auto naming_put(Read read) {
  try {
    return read();
  } catch (const ArgumentError& error) {
    // The readers word their refusals for a kernel's argument.
    const std::string_view words = error.what();
    const std::size_t wanted = words.find(", but the kernel takes ");
    throw ArgumentError(
        fmt::format("put: {}{}{}", words.starts_with("a kernel ") ? "" : "its argument ",
                    words.substr(0, wanted),
                    wanted == std::string_view::npos
                        ? ""
                        : ", but must be a number, a struct, a string, bytes, an array or a list"));
  }
}

}  // namespace

Handle Handle::put(nb::handle client, detail::Session& session, nb::handle value) {
  if (!is_plain_array(value)) {
    const Value own = naming_put([&] { return own_value(value); });
    return put_view(client, session, own.type(), own.view(), is_python_number(value.ptr()));
  }
  const Port port{"value",
                  {naming_put([&] { return element_of(value.attr("dtype")); }),
                   static_cast<std::uint32_t>(PyArray_NDIM(as_ndarray(value)))}};
  const std::array objects{value.ptr()};
  const Arguments argument("put", {&port, 1}, objects, false);
  return put_view(client, session, port.type, argument.values().front(), false);
}

const Handle* Handle::from(PyObject* object) {
  return Py_TYPE(object) == handle_type && nb::inst_ready(object) ? nb::inst_ptr<Handle>(object)
                                                                  : nullptr;
}

void Handle::bind(nb::module_& module) {
  nb::class_<Handle> type(
      module, "Handle", nb::is_final(), nb::is_weak_referenceable(),
      "A value on the cluster, from `Client.put`. Dropping it frees the value.");
  type.def("__repr__",
           [](const Handle& self) { return fmt::format("<Handle of {}>", self.description); })
      .def("__reduce__",
           [](const Handle& /*self*/) {
             throw nb::type_error("a handle can't be pickled or copied; put the value again");
           })
      .def_ro("_future", &Handle::future)
      .def_prop_ro("_outline",
                   [](const Handle& self) { return Future::from(self.future).outline_object(); });
  type.attr("__module__") = "kernelcast";
  handle_type = reinterpret_cast<PyTypeObject*>(type.ptr());
}

}  // namespace kernelcast::python
