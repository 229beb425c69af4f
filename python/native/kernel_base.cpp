#include "kernel_base.hpp"

#include <algorithm>
#include <array>

#include <nanobind/stl/optional.h>

#include "errors.hpp"
#include "host_work.hpp"
#include "links.hpp"
#include "numpy.hpp"
#include "results.hpp"

namespace kernelcast::python {
namespace {

/// Set once, when the module is imported.
PyTypeObject* kernel_type = nullptr;

std::span<PyObject* const> items_of(const nb::tuple& tuple) {
  return {PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()};
}

nb::tuple tuple_of(std::span<PyObject* const> items) {
  auto tuple = nb::borrow<nb::tuple>(checked(PyTuple_New(static_cast<Py_ssize_t>(items.size()))));
  Py_ssize_t index = 0;
  for (PyObject* const item : items) PyTuple_SET_ITEM(tuple.ptr(), index++, Py_NewRef(item));
  return tuple;
}

KernelBase::Resolved resolved_by(const TypeCache::Entry& entry,
                                 std::span<PyObject* const> arguments) {
  return {entry.holder, entry.specialization, arguments, {}, {}, !entry.outlines.empty()};
}

/// Dask's collections have classes written in Python, and the arrays with which it probes a
/// function have one element or none.
bool may_come_from_dask(PyObject* object) {
  if (PyArray_CheckExact(object)) {
    PyArrayObject* const array = as_ndarray(object);
    const std::span extents(PyArray_DIMS(array), static_cast<std::size_t>(PyArray_NDIM(array)));
    return std::ranges::all_of(extents, [](npy_intp extent) { return extent <= 1; });
  }
  return PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE) != 0;
}

bool may_come_from_dask(std::span<PyObject* const> positional, PyObject* keywords) {
  bool found = std::ranges::any_of(positional, [](PyObject* o) { return may_come_from_dask(o); });
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0;
       keywords != nullptr && PyDict_Next(keywords, &at, nullptr, &value) != 0;) {
    found = found || may_come_from_dask(value);
  }
  return found && PyDict_GetItemString(PyImport_GetModuleDict(), "dask") != nullptr;
}

/// NotImplemented if the call is an ordinary one after all.
nb::object call_for_dask(nb::handle self, nb::handle positional, nb::handle keywords) {
  // Set without a guard, which could deadlock with the GIL.
  static PyObject* handler = nullptr;
  if (handler == nullptr) {
    handler = nb::getattr(nb::module_::import_("kernelcast._lazy"), "intercept").release().ptr();
  }
  return nb::handle(handler)(self, positional,
                             keywords.is_valid() ? nb::borrow(keywords) : nb::dict());
}

}  // namespace

KernelBase::KernelBase(nb::object code, nb::object plain, const TaskOptions& options)
    : code_(std::move(code)), plain_(std::move(plain)), options_(options) {
  if (!plain_.is_none()) types_ = nb::cast<KernelBase&>(plain_).types_;
}

KernelBase* KernelBase::from(PyObject* object) {
  const bool is_kernel = PyObject_TypeCheck(object, kernel_type) != 0 && nb::inst_ready(object);
  return is_kernel ? nb::inst_ptr<KernelBase>(object) : nullptr;
}

KernelBase::Resolved KernelBase::resolve(PyObject* const* arguments, std::size_t positional,
                                         PyObject* keyword_names) {
  const std::span given(arguments, positional);
  if (const auto* const known = keyword_names == nullptr ? types_->find(given) : nullptr) {
    return resolved_by(*known, given);
  }
  nb::object keywords;
  if (keyword_names != nullptr && PyTuple_GET_SIZE(keyword_names) != 0) {
    keywords = nb::dict();
    for (const nb::handle name : nb::borrow<nb::tuple>(keyword_names)) {
      keywords[name] = nb::handle(arguments[positional++]);
    }
  }
  return resolve(given, keywords, holds_link({arguments, positional}));
}

KernelBase::Resolved KernelBase::resolve(std::span<PyObject* const> positional, nb::handle keywords,
                                         bool links) {
  const bool has_keywords = keywords.is_valid() && PyDict_GET_SIZE(keywords.ptr()) != 0;
  if (const auto* const known = has_keywords ? nullptr : types_->find(positional)) {
    return resolved_by(*known, positional);
  }
  const nb::tuple given = tuple_of(positional);
  const nb::object named = has_keywords ? nb::borrow(keywords) : nb::dict();
  const nb::object answer =
      links ? nb::module_::import_("kernelcast._links").attr("resolve_task")(code_, given, named)
            : code_.attr("resolve")(given, named);
  const nb::object holder = answer[0];
  const auto arguments = nb::cast<nb::tuple>(answer[1]);
  const auto outputs = nb::cast<nb::tuple>(answer[2]);
  Resolved resolved{holder, &nb::cast<Specialization&>(holder), items_of(arguments), arguments};
  resolved.has_links = std::ranges::any_of(resolved.arguments, link_in);
  if (!outputs.empty()) {
    resolved.outputs = outputs;
  } else if (!has_keywords && arguments.is(given) && links == holds_link(positional) &&
             types_->find(positional) == nullptr) {
    types_->add(positional, holder);
  }
  return resolved;
}

nb::object KernelBase::call_here(nb::handle self, std::span<PyObject* const> positional,
                                 nb::handle keywords) {
  try {
    const Resolved resolved = resolve(positional, keywords, false);
    nb::object result = intercept(self, resolved.holder, resolved.arguments);
    if (!result.is_valid()) result = resolved.specialization->call(resolved.arguments, options_);
    return resolved.outputs.is_valid() ? self.attr("_fill")(resolved.outputs, result) : result;
  } catch (...) {
    explain_links(code_, positional, "call");
    if (keywords.is_valid()) {
      explain_links(code_, items_of(nb::tuple(keywords.attr("values")())), "call");
    }
    throw;
  }
}

PyObject* KernelBase::call(PyObject* self, PyObject* positional, PyObject* keywords) noexcept {
  try {
    KernelBase* const kernel = from(self);
    if (kernel == nullptr) throw nb::type_error("this Kernel was never initialised");
    const auto given = items_of(nb::borrow<nb::tuple>(positional));
    if (may_come_from_dask(given, keywords)) {
      nb::object answer = call_for_dask(self, positional, keywords);
      if (!answer.is(nb::handle(Py_NotImplemented))) return answer.release().ptr();
    }
    return kernel->call_here(self, given, keywords).release().ptr();
  } catch (...) {
    return set_error_from_current_exception();
  }
}

void KernelBase::bind(nb::module_& module) {
  // None of these is ever replaced, so any cycle has a link elsewhere that the collector can clear.
  const traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    const KernelBase* const kernel = from(self);
    if (kernel == nullptr) return 0;
    Py_VISIT(kernel->code_.ptr());
    Py_VISIT(kernel->plain_.ptr());
    return kernel->own_types_.traverse(visit, arg);
  };
  const std::array<PyType_Slot, 3> slots{{{Py_tp_call, reinterpret_cast<void*>(call)},
                                          {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                          {}}};
  const auto initialize = [](KernelBase* self, nb::object code, nb::object plain,
                             std::optional<double> timeout, std::optional<int> retries,
                             std::optional<int> priority, std::optional<int> threads,
                             std::optional<bool> memoize) {
    TaskOptions options{
        .retries = retries, .priority = priority, .threads = threads, .memoize = memoize};
    if (timeout) options.timeout.emplace(*timeout);
    new (self) KernelBase(std::move(code), std::move(plain), options);
  };
  nb::class_<KernelBase> type(module, "KernelBase", nb::type_slots(slots.data()));
  type.def("__init__", initialize, nb::arg("code"), nb::arg("plain") = nb::none(),
           nb::arg("timeout") = nb::none(), nb::arg("retries") = nb::none(),
           nb::arg("priority") = nb::none(), nb::arg("threads") = nb::none(),
           nb::arg("memoize") = nb::none())
      .def_ro("_code", &KernelBase::code_)
      .def_ro("_plain", &KernelBase::plain_);
  kernel_type = reinterpret_cast<PyTypeObject*>(type.ptr());
}

void bind_kernels(nb::module_& module) {
  import_numpy();
  bind_results(module);
  Specialization::bind(module);
  KernelBase::bind(module);
  bind_host_work(module);
}

}  // namespace kernelcast::python
