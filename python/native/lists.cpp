#include "lists.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "arguments.hpp"
#include "arrays.hpp"
#include "dtypes.hpp"
#include "numbers.hpp"
#include "numpy.hpp"
#include "signatures.hpp"
#include "wire/list.hpp"

namespace kernelcast::python {
namespace {

bool is_bytes(nb::handle object) {
  return PyBytes_Check(object.ptr()) || PyByteArray_Check(object.ptr());
}

bool is_python_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

/// Whether it is an ndarray of strings or of objects, and so no array to a kernel.
bool holds_items(nb::handle object) {
  if (!PyArray_Check(object.ptr()) || PyArray_NDIM(as_ndarray(object)) != 1) return false;
  const char kind = PyArray_DESCR(as_ndarray(object))->kind;
  return std::string_view("OUST").find(kind) != std::string_view::npos;
}

/// A tuple, which no code that runs meanwhile can change.
nb::tuple items_of(nb::handle object) {
  const nb::object items = holds_items(object) ? object.attr("tolist")() : nb::borrow(object);
  return nb::borrow<nb::tuple>(checked(PySequence_Tuple(items.ptr())));
}

template <class Visit>
void for_each_item(nb::handle object, const Visit& visit) {
  std::size_t index = 0;
  const nb::tuple items = items_of(object);
  try {
    for (; index < items.size(); ++index) visit(nb::handle(PyTuple_GET_ITEM(items.ptr(), index)));
  } catch (const ArgumentError& error) {
    const std::string_view words = error.what();
    throw ArgumentError(words.starts_with("at [") ? fmt::format("at [{}]{}", index, words.substr(3))
                                                  : fmt::format("at [{}] {}", index, words));
  }
}

/// Runs no Python code for an ndarray or a plain list of numbers.
nb::object array_of(nb::handle item) {
  if (is_python_sequence(item)) {
    nb::object array = nb::steal(PyArray_FromAny(item.ptr(), nullptr, 0, 0, 0, nullptr));
    if (array.is_valid() && PyArray_TYPE(as_ndarray(array)) != NPY_OBJECT) return array;
    PyErr_Clear();
  }
  return ndarray_from(item, Type::of(Kind::float64, 1));
}

/// Finds the one type that some strings, bytes values or arrays all convert to.
class CommonType {
 public:
  void add(nb::handle item) {
    if (PyUnicode_Check(item.ptr())) {
      require(Kind::text, item);
    } else if (is_bytes(item)) {
      require(Kind::byte, item);
    } else {
      require(Kind::record, item);
      add_array(item);
    }
  }

  [[nodiscard]] bool shapes_differ() const { return shapes_differ_; }

  [[nodiscard]] Type type() const {
    if (sort_.value_or(Kind::record) != Kind::record) return Type::of(*sort_, 1);
    if (!dtype_.is_valid()) return Type::of(Kind::float64, 1);
    return {element_of(dtype_.attr("newbyteorder")("=")), rank_};
  }

 private:
  void require(Kind sort, nb::handle item) {
    if (sort_.value_or(sort) != sort) {
      throw ArgumentError(fmt::format("is {}, unlike the items before it", describe_object(item)));
    }
    sort_ = sort;
  }

  void add_array(nb::handle item) {
    // An empty list has no dtype or rank, though NumPy gives it both.
    if (is_python_sequence(item) && nb::len(item) == 0) {
      constexpr npy_intp none = 0;
      note_shape({&none, 1});
      return;
    }
    const nb::object held = array_of(item);
    PyArrayObject* const array = as_ndarray(held);
    const auto rank = static_cast<std::uint32_t>(PyArray_NDIM(array));
    note_shape({PyArray_DIMS(array), rank});
    const nb::handle dtype(reinterpret_cast<PyObject*>(PyArray_DESCR(array)));
    if (!dtype_.is_valid()) {
      dtype_ = nb::borrow(dtype);
      rank_ = rank;
    }
    if (rank != rank_) {
      throw ArgumentError(
          fmt::format("has rank {}, but the items before it have rank {}", rank, rank_));
    }
    if (dtype.is(dtype_) || PyArray_EquivTypes(as_descr(dtype), as_descr(dtype_)) != 0) return;
    PyArray_Descr* const common = PyArray_PromoteTypes(as_descr(dtype), as_descr(dtype_));
    if (common == nullptr) {
      PyErr_Clear();
      throw ArgumentError(
          fmt::format("is of {}, and the items before it of {}, which have no common type",
                      nb::str(dtype).c_str(), nb::str(dtype_).c_str()));
    }
    dtype_ = checked(common);
  }

  void note_shape(std::span<const npy_intp> shape) {
    if (!shape_) shape_.emplace(shape.begin(), shape.end());
    shapes_differ_ = shapes_differ_ || !std::ranges::equal(shape, *shape_);
  }

  std::optional<Kind> sort_;  ///< `record` stands for any array.
  nb::object dtype_;
  std::uint32_t rank_ = 0;
  std::optional<std::vector<npy_intp>> shape_;
  bool shapes_differ_ = false;
};

/// By its first item alone, so that a long list of numbers costs nothing.
bool may_be_list(nb::handle object) {
  if (!is_python_sequence(object) && !holds_items(object)) return false;
  if (nb::len(object) == 0) return false;
  const nb::object first = checked(PySequence_GetItem(object.ptr(), 0));
  return PyUnicode_Check(first.ptr()) || is_bytes(first) || is_python_sequence(first) ||
         (PyArray_Check(first.ptr()) && PyArray_NDIM(as_ndarray(first)) > 0);
}

/// The type that each of a map's rows converts to.
Type row_type_of(nb::handle rows) {
  bool are_lists = false;
  for_each_item(rows, [&](nb::handle row) { are_lists = are_lists || list_type_of(row); });
  CommonType common;
  const auto add = [&](nb::handle item) { common.add(item); };
  if (!are_lists) {
    for_each_item(rows, add);
    return common.type();
  }
  for_each_item(rows, [&](nb::handle row) {
    if (PySequence_Check(row.ptr()) == 0 || PyUnicode_Check(row.ptr())) {
      throw ArgumentError(fmt::format("is {}, but other rows are lists", describe_object(row)));
    }
    for_each_item(row, add);
  });
  return Type::list_of(common.type());
}

Type own_type(nb::handle object) {
  if (PyUnicode_Check(object.ptr())) return Type::string();
  if (is_bytes(object)) return Type::bytes();
  if (auto list = list_type_of(object)) return *list;
  CommonType common;
  common.add(object);
  return common.type();
}

}  // namespace

Value list_from(nb::handle object, const Type& wanted) {
  const bool is_array = PyArray_Check(object.ptr());
  if (PySequence_Check(object.ptr()) == 0 || PyUnicode_Check(object.ptr()) || is_bytes(object) ||
      (is_array && PyArray_NDIM(as_ndarray(object)) == 0)) {
    refuse(describe_object(object), wanted);
  }
  const Type item = wanted.item();
  ListBuilder list(item);
  for_each_item(object, [&](nb::handle each) {
    if (item.is_string() && PyUnicode_Check(each.ptr()) && PyUnicode_IS_ASCII(each.ptr())) {
      const std::int64_t length = PyUnicode_GET_LENGTH(each.ptr());
      list.append({static_cast<const std::byte*>(PyUnicode_DATA(each.ptr())), &length});
    } else if (item.rank > 1 && is_python_sequence(each) && nb::len(each) == 0) {
      list.append({nullptr, std::vector<std::int64_t>(item.rank, 0).data()});
    } else {
      list.append(Argument(item, each, false).view());
    }
  });
  return list.finish();
}

std::optional<Type> list_type_of(nb::handle object) {
  if (holds_items(object) && nb::len(object) == 0) {
    const char kind = PyArray_DESCR(as_ndarray(object))->kind;
    if (kind != 'O') return Type::list_of(kind == 'S' ? Type::bytes() : Type::string());
  }
  if (!may_be_list(object)) return std::nullopt;
  CommonType common;
  for_each_item(object, [&](nb::handle item) { common.add(item); });
  const Type item = common.type();
  const bool is_list = item.is_opaque() || common.shapes_differ() || holds_items(object);
  return is_list ? std::optional(Type::list_of(item)) : std::nullopt;
}

Value own_value(nb::handle object) { return Argument(own_type(object), object, false).copy(); }

void bind_lists(nb::module_& module) {
  module.def("list_type", [](nb::handle object) {
    const std::optional<Type> type = list_type_of(object);
    return type ? to_python(*type) : nb::none();
  });
  module.def("row_type", [](nb::handle rows) { return to_python(row_type_of(rows)); });
}

}  // namespace kernelcast::python
