// The methods of `Future` as Python sees them, and waiting for many futures.
#include <algorithm>

#include <fmt/core.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "client/completions.hpp"
#include "future.hpp"

namespace kernelcast::python {
namespace {

using namespace nb::literals;
using Self = nb::pointer_and_handle<Future>;

/// What is written in Python: callbacks, `await` and progress bars.
nb::object helper(const char* name) {
  return nb::module_::import_("kernelcast._future").attr(name);
}

Future& finished(Self self, Timeout timeout, bool progress) {
  if (progress) {
    helper("follow")(self.h, timeout);
    timeout = 0;
  }
  self.p->require_done(timeout);
  return *self.p;
}

nb::object timing_of(Future& future) {
  future.require_done(std::nullopt);
  const Timing timing = future.job().timing();
  return helper("Timing")(timing.submit, timing.queued, timing.compile + future.call().compile_s,
                          timing.transfer, timing.run, timing.worker);
}

nb::object output_of(Future& future) {
  future.require_done(std::nullopt);
  const std::string output = future.job().output();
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

std::string repr_of(const Future& future) {
  const std::string rows =
      future.job().is_map() ? fmt::format(" over {} rows", future.call().rows) : "";
  return fmt::format("<Future of {}{}: {}>", future.job().kernel().definition().name, rows,
                     state_of(future));
}

nb::list gather(const nb::tuple& futures, Timeout timeout) {
  const Time began = Clock::now();
  nb::list results;
  for (const nb::handle object : futures) {
    Future& future = Future::from(object);
    const bool counts = timeout && !future.job().done();
    future.require_done(counts ? *timeout - seconds_between(began, Clock::now()) : timeout);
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
          [](const Completions& self, nb::handle future, std::uint64_t tag) {
            Future::from(future).job().watch(self.queue, tag);
          },
          "future"_a.none(), "tag"_a)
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

void bind_outcomes(nb::class_<Future>& type) {
  type.def(
          "result",
          [](Self self, Timeout timeout, bool progress) {
            return finished(self, timeout, progress).result();
          },
          "timeout"_a = nb::none(), nb::kw_only(), "progress"_a = false,
          "Waits, then returns the result or raises the task's error. After `timeout` seconds it "
          "raises TimeoutError, and the task goes on.")
      .def(
          "partial",
          [](Self self, Timeout timeout, bool progress) {
            return finished(self, timeout, progress).partial();
          },
          "timeout"_a = nb::none(), nb::kw_only(), "progress"_a = false,
          "Like `result`, but gives a map's results, blank where rows failed, and {row: error}.")
      .def(
          "exception",
          [](Self self, Timeout timeout) { return finished(self, timeout, false).exception(); },
          "timeout"_a = nb::none(), "Waits, then returns what `result` would raise, or None.")
      .def_prop_ro("timing", timing_of, "Where its time went. Waits first.")
      .def_prop_ro("output", output_of, "What it printed, even if it failed. Waits first.");
}

}  // namespace

void bind_futures(nb::module_& module) {
  nb::class_<Future> type(module, "Future", nb::is_final(), nb::is_weak_referenceable(),
                          nb::is_generic(),
                          "The result of a task or a map. Dropping it cancels what hasn't ended.");
  bind_outcomes(type);
  type.def(
          "done", [](const Future& self) { return self.job().done(); }, "Whether it has ended.")
      .def(
          "cancel", [](const Future& self) { return self.job().cancel(); },
          "Stops the task, even if it is running. False if it had ended already.")
      .def(
          "add_done_callback",
          [](Self self, nb::handle callback) { helper("add_done_callback")(self.h, callback); },
          "callback"_a, "Calls `callback(future)` once it has ended, and keeps it until then.")
      .def("__await__", [](Self self) { return helper("awaited")(self.h).attr("__await__")(); })
      .def("__repr__", repr_of)
      .def("__reduce__",
           [](const Future& /*self*/) {
             throw nb::type_error("a future can't be pickled or copied; use its result");
           })
      .def(
          "_wait", [](Future& self, Timeout timeout) { return self.wait(limit_of(timeout)); },
          "timeout"_a.none())
      .def("_progress", [](const Future& self) {
        const detail::Job& job = self.job();
        const std::string& name = job.kernel().definition().name;
        if (job.is_map()) return nb::make_tuple(name, job.rows_done(), self.call().rows);
        return nb::make_tuple(name, job.done() ? 1 : 0, 1);
      });
  type.attr("__module__") = "kernelcast";
  module.def("gather", gather, "futures"_a, "timeout"_a.none());
  bind_completions(module);
}

}  // namespace kernelcast::python
