#include "literals.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "arrays.hpp"
#include "numbers.hpp"
#include "numpy.hpp"

namespace kernelcast::python {
namespace {

using Extents = std::span<const std::int64_t>;

/// An ArgumentError from within a literal, which learns its place on the way out.
struct Misfit {
  std::string place;  ///< Such as "[2].x".
  std::string words;
};

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()) || PyRange_Check(object.ptr());
}

/// By position, since reading one item may run code that changes the list.
nb::object item_of(nb::handle sequence, std::int64_t index) {
  return checked(PySequence_GetItem(sequence.ptr(), index));
}

/// Follows the first item at each level. As for NumPy, a tuple is a record where it can be one.
std::vector<std::int64_t> shape_of(nb::object object, const Type& wanted) {
  const bool of_records = wanted.element.kind == Kind::record;
  std::vector<std::int64_t> shape;
  while (is_sequence(object)) {
    if (of_records && PyTuple_Check(object.ptr()) && shape.size() >= wanted.rank) return shape;
    if (shape.size() == max_rank) {
      throw ArgumentError(fmt::format("is nested more than {} levels deep", max_rank));
    }
    shape.push_back(static_cast<std::int64_t>(nb::len(object)));
    if (shape.back() == 0) return shape;
    object = item_of(object, 0);
  }
  if (is_number(object) || PyDict_Check(object.ptr())) return shape;
  try {
    const nb::object array = ndarray_from(object, wanted);
    const npy_intp* const extents = PyArray_DIMS(as_ndarray(array));
    shape.insert(shape.end(), extents, extents + PyArray_NDIM(as_ndarray(array)));
  } catch (const ArgumentError&) {
    // `fill` meets it again, and knows its place.
    return shape;
  }
  return shape;
}

std::byte* fill(nb::handle object, const Element& element, Extents extents, std::byte* to);

template <class Place>
std::byte* fill_part(nb::handle part, const Element& element, Extents extents, std::byte* to,
                     const Place& place) {
  try {
    return fill(part, element, extents, to);
  } catch (const ArgumentError& error) {
    throw Misfit{place(), error.what()};
  } catch (Misfit& misfit) {
    misfit.place.insert(0, place());
    throw;
  }
}

void fill_record(nb::handle object, const Element& record, std::byte* to) {
  const bool has_names = PyDict_Check(object.ptr()) || nb::hasattr(object, "_fields");
  const nb::object members =
      has_names && PyTuple_Check(object.ptr()) ? object.attr("_asdict")() : nb::borrow(object);
  if (!has_names && nb::len(members) != record.fields.size()) {
    refuse(fmt::format("a tuple of {}", nb::len(members)), {record});
  }
  std::int64_t index = 0;
  for (const Field& field : record.fields) {
    const nb::object member =
        has_names ? nb::borrow(PyDict_GetItemString(members.ptr(), field.name.c_str()))
                  : item_of(members, index++);
    if (!member.is_valid()) {
      refuse(describe_object(object), {record}, "it has no field " + field.name);
    }
    fill_part(member, field.element, field.extents, to + field.offset_bytes,
              [&] { return '.' + field.name; });
  }
}

[[noreturn]] void refuse_shape(std::string_view given, const Element& element, Extents extents) {
  throw ArgumentError(fmt::format("is {}, where {} is needed", given, describe(element, extents)));
}

/// Returns the end of what it wrote.
std::byte* fill(nb::handle object, const Element& element, Extents extents, std::byte* to) {
  if (extents.empty()) {
    if (store_number(object, element, to)) return to + element.size_bytes;
    if (element.kind == Kind::record &&
        (PyTuple_Check(object.ptr()) || PyDict_Check(object.ptr()))) {
      fill_record(object, element, to);
      return to + element.size_bytes;
    }
  }
  if (is_number(object)) refuse_shape(describe_object(object), element, extents);
  if (is_sequence(object)) {
    const auto length = static_cast<std::int64_t>(nb::len(object));
    if (extents.empty() || length != extents[0]) {
      refuse_shape(fmt::format("{} of {}", describe_object(object), length), element, extents);
    }
    for (std::int64_t index = 0; index < length; ++index) {
      to = fill_part(item_of(object, index), element, extents.subspan(1), to,
                     [&] { return fmt::format("[{}]", index); });
    }
    return to;
  }
  const Type type{element, static_cast<std::uint32_t>(extents.size())};
  const nb::object array = ndarray_from(object, type);
  const Value part = converted(array, type);
  if (!std::ranges::equal(part.extents, extents)) {
    refuse_shape(describe_object(array), element, extents);
  }
  return std::copy_n(part.data.data(), part.data.size(), to);
}

}  // namespace

bool is_literal(nb::handle object, const Element& element) {
  return is_sequence(object) || (element.kind == Kind::record && PyDict_Check(object.ptr()));
}

Value value_of_literal(nb::handle object, const Type& wanted) {
  Value value{wanted.element, shape_of(nb::borrow(object), wanted), {}};
  const std::size_t size = size_bytes_of(value.type(), value.extents.data());
  Buffer data;
  std::fill_n(data.extend(size), size, std::byte{0});
  try {
    fill(object, wanted.element, value.extents, data.data());
  } catch (const Misfit& misfit) {
    throw ArgumentError(fmt::format("at {} {}", misfit.place, misfit.words));
  }
  value.data = Bytes(std::move(data));
  return value;
}

}  // namespace kernelcast::python
