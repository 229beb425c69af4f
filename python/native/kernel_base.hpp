// The part of a Python `Kernel` that every call goes through.
#pragma once

#include <span>

#include <kernelcast/types.hpp>

#include "specialization.hpp"
#include "type_cache.hpp"

namespace kernelcast::python {

class KernelBase {
 public:
  struct Resolved {
    nb::object holder;  ///< The Python object of `specialization`.
    Specialization* specialization = nullptr;
    std::span<PyObject* const> arguments;  ///< One for each input, or a future of several.
    nb::object keeper;                     ///< Holds `arguments`, unless they are the caller's.
    nb::object outputs;  ///< Null, or a tuple of the arrays that were given for a ufunc's results.
    bool has_links = false;  ///< Whether any of `arguments` is a future or a handle.
  };

  /// `plain` is None, or a kernel with the same code, whose memory of types this one shares.
  KernelBase(nb::object code, nb::object plain, const TaskOptions& options);

  static void bind(nb::module_& module);

  /// Null for any object that is not a kernel.
  static KernelBase* from(PyObject* object);

  /// Takes a vectorcall's arguments, for a task. Asks the kernel's `Code` only for types that it
  /// hasn't seen.
  Resolved resolve(PyObject* const* arguments, std::size_t positional, PyObject* keyword_names);

  [[nodiscard]] nb::handle code() const { return code_; }
  [[nodiscard]] const TaskOptions& task_options() const { return options_; }

 private:
  /// `keywords` is a dict, or null. `links` lets futures and handles stand for their values.
  Resolved resolve(std::span<PyObject* const> positional, nb::handle keywords, bool links);
  nb::object call_here(nb::handle self, std::span<PyObject* const> positional, nb::handle keywords);
  /// Runs in this process.
  static PyObject* call(PyObject* self, PyObject* positional, PyObject* keywords) noexcept;

  nb::object code_;
  nb::object plain_;
  TaskOptions options_;
  TypeCache own_types_;
  TypeCache* types_ = &own_types_;  ///< Or those of `plain_`.
};

}  // namespace kernelcast::python
