// Remembers which specialization serves which types of arguments.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "specialization.hpp"

namespace kernelcast::python {

/// It knows Python's own numbers, strings and bytes, NumPy's scalars and plain arrays, and
/// futures and handles. It holds a bounded number of entries. The GIL guards it.
class TypeCache {
 public:
  struct Entry {
    std::vector<std::uint32_t> codes;   ///< One for each argument.
    std::vector<nb::object> records;    ///< The dtypes of those that have fields.
    std::vector<std::string> outlines;  ///< The keys of those that are futures or handles.
    nb::object holder;
    Specialization* specialization;
  };

  /// Null if there is none. The entry lasts until Python code runs.
  [[nodiscard]] const Entry* find(std::span<PyObject* const> arguments) const;

  /// Does nothing if an argument is of a type that it doesn't know.
  void add(std::span<PyObject* const> arguments, nb::object holder);

  /// For the garbage collector.
  int traverse(visitproc visit, void* arg) const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace kernelcast::python
