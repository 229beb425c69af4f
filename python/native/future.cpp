#include "future.hpp"

#include <fmt/core.h>

#include "columns.hpp"
#include "errors.hpp"
#include "specialization.hpp"

namespace kernelcast::python {

nb::object Future::make(Call call) {
  static const nb::handle type = nb::type<Future>();
  nb::object future = nb::inst_alloc(type);
  new (nb::inst_ptr<Future>(future)) Future(std::move(call));
  nb::inst_mark_ready(future);
  // Allowing weak references made the type one that the collector would otherwise walk.
  if (PyObject_IS_GC(future.ptr()) != 0) PyObject_GC_UnTrack(future.ptr());
  return future;
}

Future& Future::from(nb::handle object) {
  static const nb::handle type = nb::type<Future>();
  if (object.type().is(type) && nb::inst_ready(object)) return *nb::inst_ptr<Future>(object);
  throw nb::type_error(
      fmt::format("expected a future from submit or map, but got {}", nb::inst_name(object).c_str())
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
