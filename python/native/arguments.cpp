#include "arguments.hpp"

#include <fmt/core.h>

#include "arrays.hpp"
#include "kernel_registry/padding.hpp"
#include "lists.hpp"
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
    try {
      values_.push_back(held_.emplace_back(input.type, objects[index], broadcasts).view());
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("{}: argument {} {}", kernel, input.name, error.what()));
    }
    if (held_.back().rank() > input.type.rank) {
      leading_.resize(inputs.size());
      leading_[index] = static_cast<std::uint8_t>(held_.back().rank() - input.type.rank);
    }
  }
}

const std::byte* Argument::hold(nb::handle object, bool broadcasts) {
  const Type& type = *type_;
  if (type.is_list()) return hold_copy(list_from(object, type));
  if (type.is_string() || (type.is_bytes() && PyBytes_Check(object.ptr()))) {
    return hold_text(object);
  }
  if (!PyArray_CheckExact(object.ptr())) {
    if (type.rank == 0 && store_number(object, type.element, number_.data())) {
      return nullptr;
    }
    if (is_number(object)) refuse(describe_object(object), type);
    if (is_literal(object, type.element)) {
      if (type.is_bytes()) refuse(describe_object(object), type);
      Value value = value_of_literal(object, type);
      if (!accepts_rank(type, value.extents.size(), broadcasts)) {
        refuse(describe(value.element, value.extents), type);
      }
      return hold_copy(std::move(value));
    }
  }
  lender_ = ndarray_from(object, type);
  PyArrayObject* const array = as_ndarray(lender_);
  if (!accepts_rank(type, static_cast<std::size_t>(PyArray_NDIM(array)), broadcasts)) {
    refuse(describe_object(lender_), type);
  }
  if (!is_usable_in_place(lender_, type.element)) {
    return hold_copy(converted(lender_, type));
  }
  // Copied, since another thread may reshape the array while the kernel runs.
  extents_.assign(PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array));
  return PyArray_SIZE(array) == 0 ? &nothing : static_cast<const std::byte*>(PyArray_DATA(array));
}

const std::byte* Argument::hold_text(nb::handle object) {
  const Type& type = *type_;
  if (type.is_bytes()) {
    lender_ = nb::borrow(object);
  } else if (PyUnicode_Check(object.ptr())) {
    // As for file names, so that a result which is no UTF-8 can be passed back.
    lender_ = nb::steal(PyUnicode_AsEncodedString(object.ptr(), "utf-8", "surrogateescape"));
  } else {
    refuse(describe_object(object), type);
  }
  if (!lender_.is_valid()) {
    const nb::python_error error;
    throw ArgumentError(fmt::format("is no valid text: {}", nb::str(error.value()).c_str()));
  }
  extents_.push_back(PyBytes_GET_SIZE(lender_.ptr()));
  return reinterpret_cast<const std::byte*>(PyBytes_AS_STRING(lender_.ptr()));
}

const std::byte* Argument::hold_copy(Value value) {
  extents_.assign(value.extents.begin(), value.extents.end());
  copy_ = std::move(value.data);
  return copy_.empty() ? &nothing : copy_.data();
}

Value Argument::copy() const {
  const ValueView value = view();
  Buffer data(ByteSpan(value.data, size_bytes_of(*type_, value.extents)));
  Padding(type_->element).clear(data.data(), data.size());
  return {type_->element, {value.extents, value.extents + type_->rank}, Bytes(std::move(data))};
}

Value value_from(std::string_view kernel, const Port& input, nb::handle object) {
  try {
    return Argument(input.type, object, false).copy();
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: argument {} {}", kernel, input.name, error.what()));
  }
}

}  // namespace kernelcast::python
