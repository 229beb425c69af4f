#include "future.hpp"

#include <array>
#include <cstddef>
#include <new>

#include <fmt/core.h>
#include <structmember.h>

#include "columns.hpp"
#include "errors.hpp"
#include "results.hpp"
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

nb::object Future::make(Call call, nb::object outline) {
  auto* const instance = PyObject_New(Instance, reinterpret_cast<PyTypeObject*>(type().ptr()));
  if (instance == nullptr) throw nb::python_error();
  instance->weak_references = nullptr;
  new (instance->storage.data()) Future(std::move(call), std::move(outline));
  return nb::steal(&instance->head);
}

Future& Future::from(nb::handle object) {
  if (object.type().is(type())) return future_in(object.ptr());
  throw nb::type_error(fmt::format("expected a future from submit or map, but got {}",
                                   Py_TYPE(object.ptr())->tp_name)
                           .c_str());
}

nb::object Future::member(nb::handle future, Py_ssize_t index) {
  Future& whole = from(future);
  const auto count = static_cast<Py_ssize_t>(whole.count_members());
  if (index < -count || index >= count) {
    throw nb::index_error(
        fmt::format("{}: its result{} has {} members, so there is none at index {}", whole.name(),
                    whole.path(), count, index)
            .c_str());
  }
  if (index < 0) index += count;
  Call call = whole.call_;
  call.client.reset();
  nb::object made = make(std::move(call), whole.outline().parts[index]);
  from(made).whole_ = nb::borrow(future);
  from(made).index_ = index;
  return made;
}

Specialization& Future::specialization() const {
  return *nb::inst_ptr<Specialization>(call_.specialization);
}

std::string_view Future::name() const {
  return job().is_put() ? "put" : std::string_view(job().kernel().definition().name);
}

std::string Future::path() const {
  return whole_.is_valid() ? fmt::format("{}[{}]", from(whole_).path(), index_) : "";
}

nb::handle Future::outline_object() {
  if (outline_.is_valid()) return outline_;
  nb::object made = specialization().outline(job().is_map() ? 1 : job().loop_rank());
  if (!outline_.is_valid()) outline_ = std::move(made);
  return outline_;
}

std::size_t Future::count_members() {
  if (!outline().parts.is_none()) return nb::len(outline().parts);
  throw nb::type_error(
      fmt::format("{}: its result{} is no tuple, so the future has no members; index its "
                  "result(), or submit a kernel that does",
                  name(), path())
          .c_str());
}

bool Future::wait(std::optional<std::chrono::nanoseconds> limit) {
  if (!job().wait(limit)) return false;
  // Only a task's success may have left something on the cluster.
  return job().is_map() || job().failure() ? fetch(limit) : true;
}

bool Future::fetch(std::optional<std::chrono::nanoseconds> limit) {
  if (whole_.is_valid()) return from(whole_).fetch(limit);
  if (!job().fetch(limit)) return false;
  if (job().is_put()) return true;  // Tasks may yet take it.
  const nb::object unneeded = std::move(call_.client);
  return true;
}

void Future::require_done(Timeout timeout) {
  if (!wait(limit_of(timeout))) raise_timeout();
}

void Future::require_fetched(Timeout timeout) {
  if (!fetch(limit_of(timeout))) raise_timeout();
}

void Future::raise_timeout() const {
  const std::string message =
      fmt::format("{}: {} when the wait's timeout ended; it goes on", name(),
                  job().done() ? "its result was still on its way" : "not done");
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
  nb::object made = make_value();
  // Making it may have run Python code, and so let another thread get here first.
  if (!value_.is_valid()) value_ = std::move(made);
  return value_;
}

nb::object Future::make_value() const {
  if (whole_.is_valid()) return from(whole_).value()[index_];
  if (job().is_map()) {
    nb::list columns;
    // Copies, since a task that takes this future gets the job's own rows.
    for (const Column& column : job().rows().columns) columns.append(object_of(column));
    return specialization().stacked_result_from(nb::tuple(columns));
  }
  ByteSpan payload = job().payload();
  std::shared_ptr<Bytes> owner;
  if (payload.size() >= large_result_bytes) {
    owner = std::make_shared<Bytes>(job().writable_payload());
    payload = owner->span();
  }
  if (!job().is_put()) return specialization().result_from(payload, job().loop_rank(), owner);
  const Type& type = job().result_types().front();
  ByteReader reader(payload);
  return object_of(type, unpack_value(reader, type), owner);
}

}  // namespace kernelcast::python
