#include "dtypes.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "numpy.hpp"

namespace kernelcast::python {
namespace {

struct NumberKind {
  int type_number;
  char letter;
  Family family;
};

// In the order of Kind.
constexpr std::array<NumberKind, 13> number_kinds{{
    {NPY_BOOL, 'b', Family::boolean},
    {NPY_INT8, 'i', Family::signed_integer},
    {NPY_INT16, 'i', Family::signed_integer},
    {NPY_INT32, 'i', Family::signed_integer},
    {NPY_INT64, 'i', Family::signed_integer},
    {NPY_UINT8, 'u', Family::unsigned_integer},
    {NPY_UINT16, 'u', Family::unsigned_integer},
    {NPY_UINT32, 'u', Family::unsigned_integer},
    {NPY_UINT64, 'u', Family::unsigned_integer},
    {NPY_FLOAT32, 'f', Family::real},
    {NPY_FLOAT64, 'f', Family::real},
    {NPY_COMPLEX64, 'c', Family::complex},
    {NPY_COMPLEX128, 'c', Family::complex},
}};

const NumberKind& facts_of(Kind kind) { return number_kinds.at(static_cast<std::size_t>(kind)); }

/// Whether every field lies where C puts it in a struct that isn't packed.
bool is_aligned(const Element& record) {
  return std::ranges::all_of(record.fields, [&](const Field& field) {
    const std::uint32_t alignment = field.element.alignment;
    return field.offset_bytes % alignment == 0 && record.size_bytes % alignment == 0 &&
           is_aligned(field.element);
  });
}

nb::object record_dtype(const Element& record) {
  nb::list names;
  nb::list formats;
  nb::list offsets;
  for (const Field& field : record.fields) {
    const std::string name = field.name.empty() ? fmt::format("f{}", names.size()) : field.name;
    names.append(nb::str(name.data(), name.size()));
    nb::list shape;
    for (const std::int64_t extent : field.extents) shape.append(extent);
    formats.append(nb::make_tuple(dtype_of(field.element), nb::tuple(shape)));
    offsets.append(field.offset_bytes);
  }
  nb::dict description;
  description["names"] = names;
  description["formats"] = formats;
  description["offsets"] = offsets;
  description["itemsize"] = record.size_bytes;
  description["aligned"] = is_aligned(record);
  PyArray_Descr* dtype = nullptr;
  PyArray_DescrConverter(description.ptr(), &dtype);
  return checked(dtype);
}

ForeignField foreign_field(nb::handle name, nb::handle entry) {
  ForeignField field{nb::borrow<nb::str>(name).c_str(), nb::cast<std::size_t>(entry[1])};
  nb::object dtype = entry[0];
  while (const PyArray_ArrayDescr* const inner = PyDataType_SUBARRAY(as_descr(dtype))) {
    for (const nb::handle extent : nb::handle(inner->shape)) {
      field.extents.push_back(nb::cast<std::int64_t>(extent));
    }
    dtype = nb::borrow(reinterpret_cast<PyObject*>(inner->base));
  }
  field.element = foreign_element_of(dtype);
  return field;
}

Element own_element(const ForeignElement& foreign);

Element own_record(const ForeignElement& foreign) {
  if (foreign.fields.empty()) throw ArgumentError("a kernel can't take a record with no fields");
  Element record{Kind::record, static_cast<std::uint32_t>(foreign.size_bytes), 1, {}};
  for (const ForeignField& field : foreign.fields) {
    record.fields.push_back({field.name, static_cast<std::uint32_t>(field.offset_bytes),
                             own_element(field.element), field.extents});
  }
  std::ranges::sort(record.fields, {}, &Field::offset_bytes);
  const bool aligned = is_aligned(record);
  std::size_t end = 0;
  for (const Field& field : record.fields) {
    if (field.offset_bytes < end) {
      throw ArgumentError(
          fmt::format("a kernel can't take a record whose field {} overlaps another", field.name));
    }
    const Type type{field.element, static_cast<std::uint32_t>(field.extents.size())};
    end = field.offset_bytes + size_bytes_of(type, field.extents.data());
    if (aligned) record.alignment = std::max(record.alignment, field.element.alignment);
  }
  return record;
}

Element own_element(const ForeignElement& foreign) {
  if (foreign.family == Family::record) return own_record(foreign);
  for (std::size_t kind = 0; kind < number_kinds.size(); ++kind) {
    Element number = Element::of(static_cast<Kind>(kind));
    if (number_kinds[kind].family == foreign.family && number.size_bytes == foreign.size_bytes) {
      return number;
    }
  }
  throw ArgumentError(fmt::format("a kernel can't take or return {}", describe(foreign)));
}

bool same_layout(const ForeignElement& foreign, const Element& element) {
  if (foreign.swapped || foreign.size_bytes != element.size_bytes) return false;
  // A bool of NumPy's may hold any byte.
  if (element.kind != Kind::record) {
    return element.kind != Kind::boolean && foreign.family == facts_of(element.kind).family;
  }
  return std::ranges::equal(
      foreign.fields, element.fields, [](const ForeignField& given, const Field& wanted) {
        return given.name == wanted.name && given.offset_bytes == wanted.offset_bytes &&
               given.extents == wanted.extents && same_layout(given.element, wanted.element);
      });
}

}  // namespace

nb::object dtype_of(const Element& element) {
  if (element.kind == Kind::list) return dtype_of(element.fields.front().element);
  if (element.kind == Kind::record) return record_dtype(element);
  if (element.kind == Kind::text) return checked(PyArray_DescrFromType(NPY_UNICODE));
  if (element.kind == Kind::byte) return checked(PyArray_DescrFromType(NPY_STRING));
  return checked(PyArray_DescrFromType(facts_of(element.kind).type_number));
}

Element element_of(nb::handle dtype) {
  PyArray_Descr* descr = nullptr;
  PyArray_DescrConverter(dtype.ptr(), &descr);
  const nb::object converted = checked(descr);
  if (PyDataType_ELSIZE(descr) == 0) {
    if (descr->type_num == NPY_UNICODE) return Element::of(Kind::text);
    if (descr->type_num == NPY_STRING) return Element::of(Kind::byte);
  }
  return own_element(foreign_element_of(converted));
}

ForeignElement foreign_element_of(nb::handle dtype) {
  PyArray_Descr* const descr = as_descr(dtype);
  ForeignElement element{.size_bytes = static_cast<std::size_t>(PyDataType_ELSIZE(descr))};
  if (PyTypeNum_ISNUMBER(descr->type_num)) {
    element.family = std::ranges::find(number_kinds, descr->kind, &NumberKind::letter)->family;
    element.swapped = !PyArray_ISNBO(descr->byteorder);
  } else if (PyDataType_HASFIELDS(descr)) {
    element.family = Family::record;
    const nb::handle fields(PyDataType_FIELDS(descr));
    for (const nb::handle name : nb::handle(PyDataType_NAMES(descr))) {
      element.fields.push_back(foreign_field(name, nb::object(fields[name])));
    }
  } else {
    element.family = Family::other;
    element.name = nb::str(dtype).c_str();
  }
  return element;
}

bool is_laid_out_as(nb::handle dtype, const Element& element) {
  if (element.kind == Kind::record) return same_layout(foreign_element_of(dtype), element);
  const PyArray_Descr* const descr = as_descr(dtype);
  return PyTypeNum_ISNUMBER(descr->type_num) && PyArray_ISNBO(descr->byteorder) &&
         descr->kind == facts_of(element.kind == Kind::byte ? Kind::uint8 : element.kind).letter &&
         PyDataType_ELSIZE(descr) == element.size_bytes;
}

}  // namespace kernelcast::python
