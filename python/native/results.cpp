#include "results.hpp"

#include <array>
#include <complex>

#include "dtypes.hpp"
#include "numpy.hpp"
#include "support/bulk_copy.hpp"
#include "wire/list.hpp"

namespace kernelcast::python {
namespace {

/// The base of an array that is used in place. It has a writable buffer, without which NumPy would
/// never let that array be made writable again.
struct ResultMemory {
  std::shared_ptr<void> owner;
  void* data;
  std::size_t size_bytes;

  static int get_buffer(PyObject* self, Py_buffer* view, int flags) {
    if (!nb::inst_ready(self)) return PyBuffer_FillInfo(view, self, nullptr, 0, 1, flags);
    const auto& memory = *nb::inst_ptr<ResultMemory>(self);
    return PyBuffer_FillInfo(view, self, memory.data, static_cast<Py_ssize_t>(memory.size_bytes), 0,
                             flags);
  }
};

template <class T>
T read(const std::byte* data) {
  T number;
  std::memcpy(&number, data, sizeof number);
  return number;
}

PyObject* complex_from(std::complex<double> number) {
  return PyComplex_FromDoubles(number.real(), number.imag());
}

PyObject* number_from(Kind kind, const std::byte* data) {
  switch (kind) {
    case Kind::boolean:
      return PyBool_FromLong(read<std::uint8_t>(data));
    case Kind::int8:
      return PyLong_FromLong(read<std::int8_t>(data));
    case Kind::int16:
      return PyLong_FromLong(read<std::int16_t>(data));
    case Kind::int32:
      return PyLong_FromLong(read<std::int32_t>(data));
    case Kind::int64:
      return PyLong_FromLongLong(read<std::int64_t>(data));
    case Kind::uint8:
      return PyLong_FromLong(read<std::uint8_t>(data));
    case Kind::uint16:
      return PyLong_FromLong(read<std::uint16_t>(data));
    case Kind::uint32:
      return PyLong_FromUnsignedLong(read<std::uint32_t>(data));
    case Kind::uint64:
      return PyLong_FromUnsignedLongLong(read<std::uint64_t>(data));
    case Kind::float32:
      return PyFloat_FromDouble(read<float>(data));
    case Kind::complex64:
      return complex_from(read<std::complex<float>>(data));
    case Kind::complex128:
      return complex_from(read<std::complex<double>>(data));
    default:
      return PyFloat_FromDouble(read<double>(data));
  }
}

nb::object array_in(ResultMemory memory, nb::handle dtype, std::span<const std::int64_t> extents) {
  nb::object array = checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(dtype.inc_ref()),
                                                  static_cast<int>(extents.size()), extents.data(),
                                                  nullptr, memory.data, NPY_ARRAY_CARRAY, nullptr));
  nb::object base = nb::cast(std::move(memory));
  if (PyArray_SetBaseObject(as_ndarray(array), base.release().ptr()) < 0) throw nb::python_error();
  return array;
}

nb::object array_from(const Element& element, nb::handle dtype, std::uint32_t rank, ValueView value,
                      const std::shared_ptr<void>& owner) {
  const std::span extents(value.extents, rank);
  std::size_t size = element.size_bytes;
  for (const std::int64_t extent : extents) size *= static_cast<std::size_t>(extent);
  if (owner && size >= large_result_bytes &&
      reinterpret_cast<std::uintptr_t>(value.data) % element.alignment == 0) {
    return array_in({owner, const_cast<std::byte*>(value.data), size}, dtype, extents);
  }
  nb::object array =
      checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(dtype.inc_ref()), static_cast<int>(rank),
                                   value.extents, nullptr, nullptr, 0, nullptr));
  copy_on_two_cores(static_cast<std::byte*>(PyArray_DATA(as_ndarray(array))), {value.data, size});
  return array;
}

/// `next` gives each of `count` items in turn. They lie one after another within `all`.
template <class Next>
nb::object list_of(const Type& item, nb::handle dtype, ByteSpan all, std::int64_t count, Next next,
                   const std::shared_ptr<void>& owner) {
  nb::object buffer;
  if (!item.is_opaque()) {
    const auto length = static_cast<std::int64_t>(all.size() / item.element.size_bytes);
    buffer = array_from(item.element, dtype, 1, {all.data(), &length}, owner);
  }
  const auto object_for = [&](ValueView value) {
    if (item.is_opaque()) return object_of(item.element, dtype, item.rank, value, owner);
    char* const data = PyArray_BYTES(as_ndarray(buffer)) + (value.data - all.data());
    nb::object view = checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(dtype.inc_ref()),
                                                   static_cast<int>(item.rank), value.extents,
                                                   nullptr, data, NPY_ARRAY_CARRAY, nullptr));
    if (PyArray_SetBaseObject(as_ndarray(view), buffer.inc_ref().ptr()) < 0)
      throw nb::python_error();
    return view;
  };
  nb::object list = checked(PyList_New(count));
  for (std::int64_t index = 0; index < count; ++index) {
    PyList_SET_ITEM(list.ptr(), index, object_for(next()).release().ptr());
  }
  return list;
}

}  // namespace

nb::object list_object(const Column& rows) {
  return list_of(
      rows.type(), dtype_of(rows.type().element), rows.slice(0, rows.rows()).data, rows.rows(),
      [&rows, row = std::int64_t{0}]() mutable { return rows.row(row++); }, nullptr);
}

nb::object object_of(const Element& element, nb::handle dtype, std::uint32_t rank, ValueView value,
                     const std::shared_ptr<void>& owner) {
  const auto* const letters = reinterpret_cast<const char*>(value.data);
  if (element.kind == Kind::list) {
    ListReader items({element, 1}, value);
    return list_of(
        items.item_type(), dtype, {value.data, static_cast<std::size_t>(value.extents[0])},
        items.count(), [&] { return items.next(); }, owner);
  }
  if (element.kind == Kind::text) {
    return checked(PyUnicode_DecodeUTF8(letters, value.extents[0], "surrogateescape"));
  }
  if (element.kind == Kind::byte) {
    return checked(PyBytes_FromStringAndSize(letters, value.extents[0]));
  }
  if (rank == 0 && element.kind != Kind::record) {
    return checked(number_from(element.kind, value.data));
  }
  nb::object array = array_from(element, dtype, rank, value, owner);
  return rank != 0 ? array : checked(PyArray_Return(as_ndarray(array.release())));
}

nb::object object_of(const Type& type, ValueView value, const std::shared_ptr<void>& owner) {
  return object_of(type.element, dtype_of(type.element), type.rank, value, owner);
}

nb::object array_owning(const Type& type, nb::handle dtype, HandedArray array) {
  if (reinterpret_cast<std::uintptr_t>(array.data) % type.element.alignment != 0) {
    return array_from(type.element, dtype, type.rank, {array.data, array.extents.data()}, nullptr);
  }
  const std::size_t size = size_bytes_of(type, array.extents.data());
  return array_in({std::move(array.block), array.data, size}, dtype, array.extents);
}

void bind_results(nb::module_& module) {
  const std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(ResultMemory::get_buffer)}, {}}};
  const nb::class_<ResultMemory> memory(module, "ResultMemory", nb::type_slots(slots.data()));
}

}  // namespace kernelcast::python
