#include "arguments.hpp"

#include <fmt/core.h>

#include "arrays.hpp"
#include "kernel_registry/padding.hpp"
#include "literals.hpp"
#include "numbers.hpp"
#include "numpy.hpp"

namespace kernelcast::python {
namespace {

/// Where an empty array points, since a kernel may take null for a missing argument.
alignas(ByteSink::alignment) constexpr std::byte nothing{};

bool accepts_rank(const Type& type, std::size_t rank, bool broadcasts) {
  return rank == type.rank ||
         (broadcasts && !type.is_bytes() && rank > type.rank && rank <= max_rank);
}

}  // namespace

Arguments::Arguments(std::string_view kernel, std::span<const Port> inputs,
                     std::span<PyObject* const> objects, bool broadcasts) {
  if (objects.size() != inputs.size()) {
    throw ArgumentError(fmt::format("{}: got {} arguments, but the kernel takes {}", kernel,
                                    objects.size(), inputs.size()));
  }
  held_.reserve(inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const Port& input = inputs[index];
    Held& held = held_.emplace_back();
    try {
      const std::byte* const data = hold(input.type, objects[index], broadcasts, held);
      values_.push_back({data, held.extents.data()});
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("{}: argument {} {}", kernel, input.name, error.what()));
    }
    if (held.extents.size() > input.type.rank) {
      leading_.resize(inputs.size());
      leading_[index] = static_cast<std::uint8_t>(held.extents.size() - input.type.rank);
    }
  }
}

const std::byte* Arguments::hold(const Type& type, nb::handle object, bool broadcasts, Held& held) {
  if (type.is_string() || (type.is_bytes() && PyBytes_Check(object.ptr()))) {
    return hold_text(type, object, held);
  }
  if (!PyArray_CheckExact(object.ptr())) {
    if (type.rank == 0 && store_number(object, type.element, held.number.data())) {
      return held.number.data();
    }
    if (is_number(object)) refuse(describe_object(object), type);
    if (is_literal(object, type.element)) {
      if (type.is_bytes()) refuse(describe_object(object), type);
      Value value = value_of_literal(object, type);
      if (!accepts_rank(type, value.extents.size(), broadcasts)) {
        refuse(describe(value.element, value.extents), type);
      }
      return hold_copy(std::move(value), held);
    }
  }
  held.lender = ndarray_from(object, type);
  PyArrayObject* const array = as_ndarray(held.lender);
  if (!accepts_rank(type, static_cast<std::size_t>(PyArray_NDIM(array)), broadcasts)) {
    refuse(describe_object(held.lender), type);
  }
  if (!is_usable_in_place(held.lender, type.element)) {
    return hold_copy(converted(held.lender, type), held);
  }
  // Copied, since another thread may reshape the array while the kernel runs.
  held.extents.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  return static_cast<const std::byte*>(PyArray_DATA(array));
}

const std::byte* Arguments::hold_text(const Type& type, nb::handle object, Held& held) {
  if (type.is_bytes()) {
    held.lender = nb::borrow(object);
  } else if (PyUnicode_Check(object.ptr())) {
    // As for file names, so that a result which is no UTF-8 can be passed back.
    held.lender = nb::steal(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape"));
  } else {
    refuse(describe_object(object), type);
  }
  if (!held.lender.is_valid()) {
    const nb::python_error error;
    throw ArgumentError(fmt::format("is no valid text: {}", nb::str(error.value()).c_str()));
  }
  held.extents.push_back(PyBytes_GET_SIZE(held.lender.ptr()));
  return reinterpret_cast<const std::byte*>(PyBytes_AS_STRING(held.lender.ptr()));
}

const std::byte* Arguments::hold_copy(Value value, Held& held) {
  held.extents.assign(value.extents.begin(), value.extents.end());
  held.copy = std::move(value.data);
  return held.copy.empty() ? &nothing : held.copy.data();
}

Value value_from(std::string_view kernel, const Port& input, nb::handle object) {
  PyObject* const raw = object.ptr();
  const Arguments argument(kernel, {&input, 1}, {&raw, 1}, false);
  const ValueView view = argument.values()[0];
  Buffer data(ByteSpan(view.data, size_bytes_of(input.type, view.extents)));
  // What lies between a struct's fields would make equal values differ.
  Padding(input.type.element).clear(data.data(), data.size());
  return {
      input.type.element, {view.extents, view.extents + input.type.rank}, Bytes(std::move(data))};
}

}  // namespace kernelcast::python
