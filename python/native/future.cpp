#include "future.hpp"

#include <array>
#include <cstddef>
#include <new>

#include <fmt/core.h>
#include <structmember.h>

#include "columns.hpp"
#include "errors.hpp"
#include "specialization.hpp"

namespace kernelcast::python {
namespace {

struct Instance {
  PyObject head;
  PyObject* weak_references;
  alignas(Future) std::array<std::byte, sizeof(Future)> storage;
};

Instance& instance_of(PyObject* object) { return *reinterpret_cast<Instance*>(object); }

Future& future_in(PyObject* object) {
  return *std::launder(reinterpret_cast<Future*>(instance_of(object).storage.data()));
}

void destroy(PyObject* object) {
  if (instance_of(object).weak_references != nullptr) PyObject_ClearWeakRefs(object);
  future_in(object).~Future();
  PyTypeObject* const type = Py_TYPE(object);
  PyObject_Free(object);
  Py_DECREF(type);
}

PyObject* make_type() {
  static std::array members{
      PyMemberDef{"__weaklistoffset__", T_PYSSIZET, offsetof(Instance, weak_references), READONLY},
      PyMemberDef{}};
  std::array slots{PyType_Slot{Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                   PyType_Slot{Py_tp_members, members.data()}, PyType_Slot{}};
  PyType_Spec specification{"kernelcast.Future", sizeof(Instance), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  PyObject* const type = PyType_FromSpec(&specification);
  if (type == nullptr) throw nb::python_error();
  return type;
}

}  // namespace

nb::handle Future::type() {
  static const nb::handle made = make_type();
  return made;
}

nb::object Future::make(Call call) {
  auto* const instance = PyObject_New(Instance, reinterpret_cast<PyTypeObject*>(type().ptr()));
  if (instance == nullptr) throw nb::python_error();
  instance->weak_references = nullptr;
  new (instance->storage.data()) Future(std::move(call));
  return nb::steal(&instance->head);
}

Future& Future::from(nb::handle object) {
  if (object.type().is(type())) return future_in(object.ptr());
  throw nb::type_error(fmt::format("expected a future from submit or map, but got {}",
                                   Py_TYPE(object.ptr())->tp_name)
                           .c_str());
}

bool Future::wait(std::optional<std::chrono::nanoseconds> limit) {
  if (!job().wait(limit)) return false;
  const nb::object unneeded = std::move(call_.client);
  return true;
}

void Future::require_done(Timeout timeout) {
  if (wait(limit_of(timeout))) return;
  const std::string message = fmt::format("{}: not done when the wait's timeout ended; it goes on",
                                          job().kernel().definition().name);
  PyErr_SetString(PyExc_TimeoutError, message.c_str());
  throw nb::python_error();
}

nb::object Future::exception() const {
  if (const auto failure = job().failure()) return exception_for(*failure);
  if (!job().is_map() || job().rows().failures.empty()) return nb::none();
  const auto& [row, failure] = *job().rows().failures.begin();
  return exception_for(detail::in_row(row, failure), row);
}

nb::object Future::result() {
  if (job().is_map() && !job().failure() && !job().rows().failures.empty()) {
    const auto& [row, failure] = *job().rows().failures.begin();
    raise_failure(detail::in_row(row, failure), row);
  }
  return value();
}

nb::tuple Future::partial() {
  const nb::object results = value();
  nb::dict errors;
  if (job().is_map()) {
    for (const auto& [row, failure] : job().rows().failures) {
      errors[nb::int_(row)] = exception_for(detail::in_row(row, failure), row);
    }
  }
  return nb::make_tuple(results, errors);
}

nb::object Future::value() {
  if (value_.is_valid()) return value_;
  if (const auto failure = job().failure()) raise_failure(*failure);
  const Specialization& specialization = *nb::inst_ptr<Specialization>(call_.specialization);
  const std::shared_ptr<void> owner = job().result_owner();
  nb::object made;
  if (job().is_map()) {
    nb::list columns;
    for (const Column& column : job().rows().columns) columns.append(object_of(column, owner));
    made = specialization.stacked_result_from(nb::tuple(columns));
  } else {
    made = specialization.result_from(job().payload(), call_.loop_rank, owner);
  }
  // Making it may have run Python code, and so let another thread get here first.
  if (!value_.is_valid()) value_ = std::move(made);
  return value_;
}

}  // namespace kernelcast::python
