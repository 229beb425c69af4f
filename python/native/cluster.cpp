// `ClientBase` as Python sees it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "client_base.hpp"
#include "errors.hpp"
#include "handle.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::python {
namespace {

using namespace nb::literals;
using detail::Session;

// NOLINTNEXTLINE(bugprone-easily-swappable-parameters): it is CPython's signature.
PyObject* submit(PyObject* self, PyObject* const* arguments, Py_ssize_t positional,
                 PyObject* keyword_names) {
  try {
    if (!nb::inst_ready(self)) throw nb::type_error("this client was never connected");
    return nb::inst_ptr<ClientBase>(self)
        ->submit(self, arguments, static_cast<std::size_t>(positional), keyword_names)
        .release()
        .ptr();
  } catch (...) {
    return set_error_from_current_exception();
  }
}

/// Not through nanobind, which would build a tuple and a dict for every call.
nb::object submit_method(nb::handle type) {
  static PyMethodDef method{
      "submit", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(submit)),
      METH_FASTCALL | METH_KEYWORDS,
      "submit($self, kernel, /, *args, **kwargs)\n--\n\n"
      "Starts one task, and returns its future once the arguments are copied."};
  return nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

nb::dict dict_of(const Status::Values& values) {
  nb::dict report;
  report["memory_bytes"] = values.memory_bytes;
  report["spilled_bytes"] = values.spilled_bytes;
  report["sent_bytes"] = values.sent_bytes;
  report["received_bytes"] = values.received_bytes;
  return report;
}

nb::dict dict_of(const Status& status) {
  const nb::handle dict = reinterpret_cast<PyObject*>(&PyDict_Type);
  nb::list workers;
  for (const Status::Worker& worker : status.workers) {
    workers.append(dict("name"_a = worker.name, "cpu"_a = worker.cpu, "slots"_a = worker.slots,
                        "definitions_received"_a = worker.definitions_received,
                        "compilations"_a = worker.compilations,
                        "cache_loads"_a = worker.cache_loads, "tasks_done"_a = worker.tasks_done,
                        "values"_a = dict_of(worker.values)));
  }
  nb::list kernels;
  for (const Status::Kernel& kernel : status.kernels) {
    kernels.append(dict("id"_a = kernel.id, "name"_a = kernel.name, "uploads"_a = kernel.uploads,
                        "tasks_done"_a = kernel.tasks_done));
  }
  const Status::Tasks& tasks = status.tasks;
  nb::dict report;
  report["workers"] = workers;
  report["kernels"] = kernels;
  report["tasks"] = dict("waiting"_a = tasks.waiting, "running"_a = tasks.running,
                         "done"_a = tasks.done, "failed"_a = tasks.failed);
  report["memoized"] = status.memoized;
  report["values"] = dict_of(status.values);
  return report;
}

}  // namespace

void bind_cluster(nb::module_& module) {
  Outline::bind(module);
  Handle::bind(module);
  bind_futures(module);
  module.def("parse_size", [](const std::string& text) { return parse_size(text, "memory"); });
  nb::class_<ClientBase> type(module, "ClientBase");
  type.def(
          "__init__",
          [](ClientBase* self, const nb::bytes& cluster_file, std::optional<double> reconnect_s) {
            ConnectOptions options;
            if (reconnect_s) options.reconnect_timeout.emplace(*reconnect_s);
            new (self)
                ClientBase(Session::connect(cluster_file.c_str(), wait_without_gil, options));
          },
          "cluster_file"_a, "reconnect_s"_a.none())
      .def("__init__",
           [](ClientBase* self, int workers, int slots, const nb::bytes& cache_dir,
              std::uint64_t memory_bytes) {
             new (self) ClientBase(Session::embedded(
                 {workers, slots, cache_dir.c_str(), memory_bytes}, wait_without_gil));
           })
      .def("_close", &ClientBase::close)
      .def("_is_open", &ClientBase::is_open)
      .def("_find", &ClientBase::find)
      .def("_status", [](ClientBase& self) { return dict_of(self.session().status()); })
      .def("_slots", [](ClientBase& self) { return self.session().slots(); })
      .def(
          "_put",
          [](nb::pointer_and_handle<ClientBase> self, nb::handle value) {
            return Handle::put(self.h, self.p->session(), value);
          },
          "value"_a.none())
      .def("_publish",
           [](ClientBase& self, const Definition& definition, const std::string& name) {
             self.session().registry().publish(definition, name);
           })
      .def("_map",
           [](nb::pointer_and_handle<ClientBase> self, nb::handle kernel, nb::handle specialization,
              const nb::list& columns, std::int64_t rows, double spent_s, float resolve_s) {
             return self.p->map(self.h, kernel, specialization, columns, rows, spent_s, resolve_s);
           });
  type.attr("submit") = submit_method(type);
}

}  // namespace kernelcast::python
