#include "type_cache.hpp"

#include <algorithm>

#include <boost/container/small_vector.hpp>

#include "links.hpp"
#include "numpy.hpp"

namespace kernelcast::python {
namespace {

constexpr std::size_t max_entries = 64;

/// The lowest byte of a code. Above it are NumPy's number for the dtype, the rank and the order of
/// bytes.
enum Sort : std::uint8_t {
  unknown,
  real,
  integer,
  boolean,
  complex,
  text,
  bytes,
  scalar,
  array,
  link
};

struct Key {
  boost::container::small_vector<std::uint32_t, 8> codes;
  boost::container::small_vector<nb::object, 2> records;
  boost::container::small_vector<std::string_view, 4> outlines;

  /// False if some argument has no code.
  bool read(std::span<PyObject* const> arguments) {
    return std::ranges::all_of(arguments, [&](PyObject* argument) {
      codes.push_back(code_of(argument));
      return codes.back() != unknown;
    });
  }

  std::uint32_t code_of(PyObject* object) {
    if (PyFloat_CheckExact(object)) return real;
    if (PyArray_CheckExact(object)) {
      return code_of(array, PyArray_DESCR(as_ndarray(object)), PyArray_NDIM(as_ndarray(object)));
    }
    if (PyLong_CheckExact(object)) {
      // The type of one that is beyond int64 depends on its value.
      int overflow = 0;
      PyLong_AsLongLongAndOverflow(object, &overflow);
      return overflow == 0 ? integer : unknown;
    }
    if (PyBool_Check(object)) return boolean;
    if (PyComplex_CheckExact(object)) return complex;
    if (PyUnicode_CheckExact(object)) return text;
    if (PyBytes_CheckExact(object)) return bytes;
    if (Future* const future = link_in(object)) {
      outlines.push_back(future->outline().key);
      return link;
    }
    if (PyArray_CheckAnyScalarExact(object) == 0) return unknown;
    return code_of(scalar, as_descr(checked(PyArray_DescrFromScalar(object))), 0);
  }

  std::uint32_t code_of(Sort sort, PyArray_Descr* dtype, int rank) {
    const bool is_number = PyTypeNum_ISNUMBER(dtype->type_num);
    const bool is_record = PyDataType_HASFIELDS(dtype);
    if (!is_number && !is_record) return unknown;
    if (is_record) records.push_back(nb::borrow(reinterpret_cast<PyObject*>(dtype)));
    const int swapped = PyArray_ISNBO(dtype->byteorder) ? 0 : 1;
    return static_cast<std::uint32_t>(sort | (dtype->type_num << 8) | (rank << 16) |
                                      (swapped << 24));
  }
};

bool same_dtype(const nb::object& one, const nb::object& other) {
  return one.is(other) || PyArray_EquivTypes(as_descr(one), as_descr(other)) != 0;
}

}  // namespace

const TypeCache::Entry* TypeCache::find(std::span<PyObject* const> arguments) const {
  Key key;
  if (!key.read(arguments)) return nullptr;
  const auto entry = std::ranges::find_if(entries_, [&](const Entry& each) {
    return std::ranges::equal(each.codes, key.codes) &&
           std::ranges::equal(each.outlines, key.outlines) &&
           std::ranges::equal(each.records, key.records, same_dtype);
  });
  return entry == entries_.end() ? nullptr : &*entry;
}

void TypeCache::add(std::span<PyObject* const> arguments, nb::object holder) {
  Key key;
  if (!key.read(arguments) || entries_.size() == max_entries) return;
  // Copies, since the names of a dtype's fields can be changed.
  std::vector<nb::object> records;
  for (const nb::object& dtype : key.records) {
    records.push_back(checked(PyArray_DescrNew(as_descr(dtype))));
  }
  auto* const specialization = nb::cast<Specialization*>(holder);
  entries_.push_back({{key.codes.begin(), key.codes.end()},
                      std::move(records),
                      {key.outlines.begin(), key.outlines.end()},
                      std::move(holder),
                      specialization});
}

int TypeCache::traverse(visitproc visit, void* arg) const {
  for (const Entry& entry : entries_) Py_VISIT(entry.holder.ptr());
  return 0;
}

}  // namespace kernelcast::python
