// The methods of `Future` as Python sees them, and waiting for many futures.
#include <algorithm>

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "client/completions.hpp"
#include "errors.hpp"
#include "future.hpp"
#include "future_rows.hpp"
#include "numpy.hpp"

namespace kernelcast::python {
namespace {

using namespace nb::literals;

/// What is written in Python: callbacks, `await` and progress bars.
nb::object helper(const char* name) {
  return nb::module_::import_("kernelcast._future").attr(name);
}

Future& finished(nb::handle self, Timeout timeout = std::nullopt) {
  Future& future = Future::from(self);
  future.require_done(timeout);
  return future;
}

Future& fetched(nb::handle self, Timeout timeout, bool progress) {
  Future& future = Future::from(self);
  if (progress) timeout = nb::cast<double>(helper("follow")(self, timeout));
  future.require_fetched(timeout);
  return future;
}

nb::object timing_of(nb::handle self) {
  const Future& future = finished(self);
  const Timing timing = future.job().timing();
  return helper("Timing")(timing.submit, timing.queued, timing.compile + future.call().compile_s,
                          timing.transfer, timing.run, timing.worker, timing.memoized);
}

nb::object output_of(nb::handle self) {
  const std::string output = finished(self).job().output();
  return nb::bytes(output.data(), output.size()).attr("decode")("utf-8", "replace");
}

std::string state_of(const Future& future) {
  const detail::Job& job = future.job();
  if (!job.done()) return job.is_map() ? fmt::format("{} done", job.rows_done()) : "pending";
  if (const auto failure = job.failure()) {
    if (failure->kind == FailureKind::cancelled) return "cancelled";
    return fmt::format("failed with {}", name_of(failure->kind));
  }
  const std::size_t failed = job.is_map() ? job.rows().failures.size() : 0;
  return failed == 0 ? "done" : fmt::format("{} failed", failed);
}

std::string repr_of(nb::handle self) {
  const Future& future = Future::from(self);
  const std::string rows =
      future.job().is_map() ? fmt::format(" over {} rows", future.call().rows) : "";
  return fmt::format("<Future of {}{}{}: {}>", future.name(), future.path(), rows,
                     state_of(future));
}

nb::tuple progress_of(nb::handle self) {
  const Future& future = Future::from(self);
  const detail::Job& job = future.job();
  const std::string name(future.name());
  if (job.is_map()) return nb::make_tuple(name, job.rows_done(), future.call().rows);
  return nb::make_tuple(name, job.done() ? 1 : 0, 1);
}

nb::list gather(const nb::tuple& futures, Timeout timeout) {
  const Time began = Clock::now();
  const auto left = [&]() -> Timeout {
    return timeout ? *timeout - seconds_between(began, Clock::now()) : timeout;
  };
  constexpr std::size_t fetched_at_once = 16;
  constexpr std::chrono::nanoseconds no_wait{};
  std::size_t asked = 0;
  nb::list results;
  for (std::size_t index = 0; index < futures.size(); ++index) {
    Future& future = Future::from(futures[index]);
    if (!future.job().done()) future.require_done(left());
    if (!future.fetch(no_wait)) {
      const std::size_t end = std::min(index + fetched_at_once, futures.size());
      for (asked = std::max(asked, index + 1); asked < end; ++asked) {
        Future::from(futures[asked]).fetch(no_wait);
      }
      future.require_fetched(left());
    }
    results.append(future.result());
  }
  return results;
}

struct Completions {
  std::shared_ptr<detail::Completions> queue =
      std::make_shared<detail::Completions>(wait_without_gil);
};

void bind_completions(nb::module_& module) {
  nb::class_<Completions>(module, "Completions")
      .def(nb::init<>())
      .def(
          "watch",
          [](const Completions& self, nb::handle future, std::uint64_t tag, bool fetched) {
            Future::from(future).job().watch(self.queue, tag, fetched);
          },
          "future"_a.none(), "tag"_a, "fetched"_a = false)
      .def("add", [](const Completions& self, std::uint64_t tag) { self.queue->add(tag); })
      .def(
          "take",
          [](const Completions& self, Timeout timeout) {
            // A forked child never drops this share, so it never destroys what has a sleeper.
            const auto share = self.queue;  // NOLINT(performance-unnecessary-copy-initialization)
            return share->take(limit_of(timeout));
          },
          "timeout"_a = nb::none());
}

template <class Function, class... Extra>
void method(const char* name, Function function, const Extra&... extra) {
  nb::cpp_function_def(function, nb::scope(Future::type()), nb::name(name), nb::is_method(),
                       extra...);
}

void property(const char* name, nb::object (*getter)(nb::handle), const char* doc) {
  const nb::handle make = reinterpret_cast<PyObject*>(&PyProperty_Type);
  Future::type().attr(name) = make(nb::cpp_function(getter), nb::none(), nb::none(), doc);
}

/// `result` as nanobind binds it. Set once, when the module is imported.
nb::handle result_with_options;

// NOLINTNEXTLINE(bugprone-easily-swappable-parameters): it is CPython's signature.
PyObject* result(PyObject* self, PyObject* const* arguments, Py_ssize_t positional,
                 PyObject* keyword_names) {
  try {
    if (positional == 0 && keyword_names == nullptr) {
      return fetched(self, std::nullopt, false).result().release().ptr();
    }
    const nb::object bound = checked(PyMethod_New(result_with_options.ptr(), self));
    return PyObject_Vectorcall(bound.ptr(), arguments, static_cast<std::size_t>(positional),
                               keyword_names);
  } catch (...) {
    return set_error_from_current_exception();
  }
}

/// A call without arguments bypasses nanobind, whose defaults cost as much as a small result.
void bind_result() {
  method(
      "result",
      [](nb::handle self, Timeout timeout, bool progress) {
        return fetched(self, timeout, progress).result();
      },
      "timeout"_a = nb::none(), nb::kw_only(), "progress"_a = false);
  result_with_options = nb::getattr(Future::type(), "result").release();
  static PyMethodDef definition{
      "result", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(result)),
      METH_FASTCALL | METH_KEYWORDS,
      "result($self, /, timeout=None, *, progress=False)\n--\n\n"
      "Waits, then returns the result or raises the task's error. After `timeout` seconds it "
      "raises TimeoutError, and the task goes on."};
  Future::type().attr("result") = checked(
      PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(Future::type().ptr()), &definition));
}

void bind_outcomes() {
  method(
      "partial",
      [](nb::handle self, Timeout timeout, bool progress) {
        return fetched(self, timeout, progress).partial();
      },
      "timeout"_a = nb::none(), nb::kw_only(), "progress"_a = false,
      "Like `result`, but gives a map's results, blank where rows failed, and {row: error}.");
  method(
      "exception",
      [](nb::handle self, Timeout timeout) { return finished(self, timeout).exception(); },
      "timeout"_a = nb::none(), "Waits, then returns what `result` would raise, or None.");
  property("timing", timing_of, "Where its time went. Waits first.");
  property("output", output_of, "What it printed, even if it failed. Waits first.");
}

void bind_waits() {
  method(
      "done", [](nb::handle self) { return Future::from(self).job().done(); },
      "Whether it has ended.");
  method(
      "cancel", [](nb::handle self) { return Future::from(self).job().cancel(); },
      "Stops the task, even if it is running. False if it had ended already.");
  method(
      "add_done_callback",
      [](nb::handle self, nb::handle callback) { helper("add_done_callback")(self, callback); },
      "callback"_a, "Calls `callback(future)` once it has ended, and keeps it until then.");
  method("__await__", [](nb::handle self) { return helper("awaited")(self).attr("__await__")(); });
  method(
      "_wait",
      [](nb::handle self, Timeout timeout) { return Future::from(self).wait(limit_of(timeout)); },
      "timeout"_a.none());
  method("_fetch_now", [](nb::handle self) {
    Future& future = Future::from(self);
    return future.job().done() && future.fetch(std::chrono::nanoseconds{});
  });
  method("_progress", progress_of);
}

nb::object member_of(nb::handle self, nb::handle index) {
  const Py_ssize_t position = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
  if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return Future::member(self, position);
}

nb::object members_of(nb::handle self) {
  const auto count = static_cast<Py_ssize_t>(Future::from(self).count_members());
  nb::list members;
  for (Py_ssize_t index = 0; index < count; ++index) members.append(Future::member(self, index));
  return nb::iter(members);
}

void bind_members() {
  method("__getitem__", member_of, "index"_a.none(), "The future of one member of its tuple.");
  method("__iter__", members_of);
  method("_rows", [](nb::handle self, std::int64_t first_row) {
    return rows_of(Future::from(self), first_row);
  });
  property(
      "_outline", [](nb::handle self) { return nb::borrow(Future::from(self).outline_object()); },
      "");
}

}  // namespace

void bind_futures(nb::module_& module) {
  const nb::handle type = Future::type();
  module.attr("Future") = type;
  type.attr("__doc__") =
      "The result of a task or a map. Dropping it frees the value, and cancels a task that nothing "
      "depends on.";
  type.attr("__class_getitem__") =
      nb::steal(PyClassMethod_New(reinterpret_cast<PyObject*>(&Py_GenericAliasType)));
  bind_result();
  bind_outcomes();
  bind_waits();
  bind_members();
  method("__repr__", repr_of);
  method("__reduce__", [](nb::handle /*self*/) {
    throw nb::type_error("a future can't be pickled or copied; use its result");
  });
  module.def("gather", gather, "futures"_a, "timeout"_a.none());
  bind_completions(module);
}

}  // namespace kernelcast::python
