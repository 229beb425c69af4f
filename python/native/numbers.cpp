#include "numbers.hpp"

#include <complex>
#include <cstring>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "numpy.hpp"

namespace kernelcast::python {
namespace {

template <class T>
bool put(std::byte* to, T number) {
  std::memcpy(to, &number, sizeof number);
  return true;
}

template <class Real>
bool store_real(Real number, Kind kind, std::byte* to) {
  switch (kind) {
    case Kind::float64:
      return put(to, static_cast<double>(number));
    case Kind::float32:
      return put(to, static_cast<float>(number));
    case Kind::complex128:
      return put(to, std::complex<double>(static_cast<double>(number)));
    case Kind::complex64:
      return put(to, std::complex<float>(static_cast<float>(number)));
    default:
      return false;
  }
}

[[noreturn]] void refuse_integer(nb::handle integer, const Element& element) {
  PyErr_Clear();
  const auto bits = nb::cast<std::size_t>(integer.attr("bit_length")());
  const std::string words =
      bits > 128 ? fmt::format("an integer of {} bits", bits) : nb::str(integer).c_str();
  throw ArgumentError(
      fmt::format("is {}, which doesn't fit the kernel's {}", words, describe(element)));
}

/// For one that is beyond int64.
bool store_huge_integer(nb::handle integer, const Element& element, std::byte* to) {
  if (element.kind == Kind::uint64) {
    put<std::uint64_t>(to, PyLong_AsUnsignedLongLong(integer.ptr()));
  } else if (!store_real(PyLong_AsDouble(integer.ptr()), element.kind, to)) {
    refuse_integer(integer, element);
  }
  if (PyErr_Occurred() != nullptr) refuse_integer(integer, element);
  return true;
}

bool fits(std::int64_t number, const Element& element) {
  if (element.kind == Kind::boolean) return number == 0 || number == 1;
  const std::uint32_t bits = 8 * element.size_bytes;
  if (is_signed(element.kind)) return (number < 0 ? ~number : number) >> (bits - 1) == 0;
  return number >= 0 && number >> (bits - 1) <= 1;
}

bool store_integer(nb::handle integer, const Element& element, std::byte* to) {
  if (element.kind > Kind::complex128) return false;
  int overflow = 0;
  const std::int64_t number = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0) return store_huge_integer(integer, element, to);
  if (store_real(number, element.kind, to)) return true;
  if (!fits(number, element)) refuse_integer(integer, element);
  // The low bytes come first.
  std::memcpy(to, &number, element.size_bytes);
  return true;
}

bool is_numpy_integer(PyObject* object) {
  return PyArray_IsScalar(object, Integer) && !PyArray_IsScalar(object, Timedelta);
}

}  // namespace

bool is_number(nb::handle object) {
  PyObject* const raw = object.ptr();
  return PyLong_Check(raw) || PyFloat_Check(raw) || PyComplex_Check(raw) || is_numpy_integer(raw);
}

bool store_number(nb::handle object, const Element& element, std::byte* to) {
  PyObject* const raw = object.ptr();
  if (PyLong_Check(raw)) return store_integer(object, element, to);
  if (PyFloat_Check(raw)) return store_real(PyFloat_AS_DOUBLE(raw), element.kind, to);
  if (is_numpy_integer(raw)) return store_integer(checked(PyNumber_Index(raw)), element, to);
  if (!PyComplex_Check(raw) || !is_complex(element.kind)) return false;
  const std::complex<double> number(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  return element.kind == Kind::complex128 ? put(to, number) : put(to, std::complex<float>(number));
}

}  // namespace kernelcast::python
