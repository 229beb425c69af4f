#include "arrays.hpp"

#include <functional>
#include <numeric>

#include <fmt/core.h>

#include "dtypes.hpp"
#include "numpy.hpp"

namespace kernelcast::python {
namespace {

nb::handle dtype_in(nb::handle array) {
  return reinterpret_cast<PyObject*>(PyArray_DESCR(as_ndarray(array)));
}

ForeignArray foreign_array_of(nb::handle object) {
  PyArrayObject* const array = as_ndarray(object);
  const int rank = PyArray_NDIM(array);
  return {static_cast<const std::byte*>(PyArray_DATA(array)),
          foreign_element_of(dtype_in(object)),
          {PyArray_DIMS(array), PyArray_DIMS(array) + rank},
          {PyArray_STRIDES(array), PyArray_STRIDES(array) + rank}};
}

/// A view of other memory as bools may hold any bytes, and compiled code relies on 0 and 1.
bool holds_plain_bools(PyArrayObject* array) {
  const auto* const first = static_cast<const std::uint8_t*>(PyArray_DATA(array));
  return std::reduce(first, first + PyArray_SIZE(array), std::uint8_t{0},
                     std::bit_or<std::uint8_t>()) <= 1;
}

}  // namespace

nb::object ndarray_from(nb::handle object, const Type& wanted) {
  PyObject* const raw = object.ptr();
  if (PyArray_CheckExact(raw) && PyArray_TYPE(as_ndarray(raw)) != NPY_OBJECT)
    return nb::borrow(raw);
  if (object.is_none() || PyUnicode_Check(raw) || PyDict_Check(raw)) {
    refuse(describe_object(object), wanted);
  }
  if (PyArray_IsScalar(raw, Generic)) return checked(PyArray_FromScalar(raw, nullptr));
  try {
    return nb::module_::import_("kernelcast._arrays").attr("as_array")(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("kernelcast._errors").attr("ArgumentError"))) throw;
    throw ArgumentError(nb::str(error.value()).c_str());
  }
}

bool is_usable_in_place(nb::handle array, const Element& element) {
  PyArrayObject* const raw = as_ndarray(array);
  return PyArray_IS_C_CONTIGUOUS(raw) &&
         (reinterpret_cast<std::uintptr_t>(PyArray_DATA(raw)) & (element.alignment - 1)) == 0 &&
         is_laid_out_as(dtype_in(array), element) &&
         (element.kind != Kind::boolean || holds_plain_bools(raw));
}

Value converted(nb::handle array, const Type& wanted) {
  const ForeignArray foreign = foreign_array_of(array);
  if (std::string reason; !converts_safely(foreign.element, wanted.element, &reason)) {
    const bool numbers =
        foreign.element.family < Family::record && wanted.element.kind < Kind::text;
    refuse(describe_object(array), wanted,
           numbers ? "that could lose information, so convert it with `astype`" : reason);
  }
  return convert(foreign, wanted.element);
}

std::string describe_object(nb::handle object) {
  if (object.is_none()) return "None";
  if (PyArray_Check(object.ptr())) {
    const ForeignArray array = foreign_array_of(object);
    return describe(array.element, array.extents);
  }
  const std::string_view name = Py_TYPE(object.ptr())->tp_name;
  if (name == "bytes") return "bytes";
  return fmt::format("{} {}", name.find_first_of("aeiouAEIOU") == 0 ? "an" : "a", name);
}

void refuse(std::string_view given, const Type& wanted, std::string_view reason) {
  throw ArgumentError(fmt::format("is {}, but the kernel takes {}{}{}", given, describe(wanted),
                                  reason.empty() ? "" : ": ", reason));
}

}  // namespace kernelcast::python
