#include "client_base.hpp"

#include "arguments.hpp"
#include "columns.hpp"
#include "kernel_base.hpp"
#include "links.hpp"

namespace kernelcast::python {
namespace {

Clock::duration duration_of(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// The object itself if it is a kernel, or else the kernel of a bare function.
nb::object kernel_for(nb::handle object) {
  if (KernelBase::from(object.ptr()) != nullptr) return nb::borrow(object);
  static PyObject* convert = nullptr;
  if (convert == nullptr) {
    convert = nb::getattr(nb::module_::import_("kernelcast._kernel"), "kernel_for").release().ptr();
  }
  return nb::handle(convert)(object);
}

KernelBase& base_of(nb::handle kernel) {
  KernelBase* const base = KernelBase::from(kernel.ptr());
  if (base == nullptr) throw nb::type_error("expected a kernel");
  return *base;
}

}  // namespace

detail::Session& ClientBase::session() {
  session_->registry().engine().check_process();
  return *session_;
}

void ClientBase::close() {
  held_.clear();
  const WithoutGil released;
  session_->close();
}

HeldKernels::Kernel ClientBase::hold(const Definition& definition) {
  HeldKernels::Kernel kernel = session().registry().add(definition);
  held_.add(kernel);
  return kernel;
}

nb::object ClientBase::submit(nb::handle self, PyObject* const* arguments, std::size_t positional,
                              PyObject* keyword_names) {
  if (positional == 0) throw nb::type_error("submit() needs a kernel as its first argument");
  const Time began = Clock::now();
  const nb::object kernel = kernel_for(arguments[0]);
  KernelBase& base = base_of(kernel);
  try {
    return start(self, base, arguments + 1, positional - 1, keyword_names, began);
  } catch (...) {
    const std::size_t named = keyword_names == nullptr ? 0 : nb::len(keyword_names);
    explain_links(base.code(), {arguments + 1, positional - 1 + named}, "task");
    throw;
  }
}

nb::object ClientBase::start(nb::handle self, KernelBase& kernel, PyObject* const* arguments,
                             std::size_t positional, PyObject* keyword_names, Time began) {
  detail::Session& cluster = session();
  const KernelBase::Resolved resolved = kernel.resolve(arguments, positional, keyword_names);
  const Specialization& specialization = *resolved.specialization;
  const Definition& definition = specialization.definition();

  if (resolved.outputs.is_valid()) {
    throw ArgumentError(definition.name +
                        ": a task can't fill the caller's arrays; use its result");
  }
  Future::Call call{.client = nb::borrow(self), .specialization = resolved.holder};
  HeldKernels::Kernel remote = held_.find(definition);
  if (!remote) {
    // Only a definition that is new here can have been compiled just now.
    const Time compiled = Clock::now();
    call.compile_s = seconds_between(std::exchange(began, compiled), compiled);
    remote = hold(definition);
  }
  if (resolved.has_links) {
    const Operands operands(specialization, resolved.arguments);
    call.job = cluster.submit_linked(remote, operands.all(), kernel.task_options(),
                                     specialization.broadcasts(), began);
    return Future::make(std::move(call));
  }
  const Arguments values(definition.name, specialization.inputs(), resolved.arguments,
                         specialization.broadcasts());
  call.job =
      cluster.submit(remote, values.values(), kernel.task_options(), values.leading(), began);
  return Future::make(std::move(call));
}

nb::object ClientBase::map(nb::handle self, nb::handle kernel, nb::handle specialization,
                           const nb::list& columns, std::int64_t rows, double spent_s,
                           float resolve_s) {
  detail::Session& cluster = session();
  Time began = Clock::now() - duration_of(spent_s);
  const Definition& definition = nb::cast<const Specialization&>(specialization).definition();
  Future::Call call{
      .client = nb::borrow(self), .specialization = nb::borrow(specialization), .rows = rows};
  HeldKernels::Kernel remote = held_.find(definition);
  if (!remote) {
    call.compile_s = resolve_s;
    began += duration_of(resolve_s);
    remote = hold(definition);
  }
  remote->check_callable(columns.size());
  std::vector<detail::MapOperand> copies;
  for (const nb::handle column : columns) {
    const auto layout = static_cast<Layout>(nb::cast<std::uint8_t>(column[0]));
    const nb::object content = column[1];
    if (Future* const link = link_in(content.ptr())) {
      copies.emplace_back(detail::ResultOf{link->call().job, link->outline().members.at(0)});
      continue;
    }
    copies.emplace_back(
        column_from(definition.name, remote->inputs()[copies.size()], layout, content));
  }
  call.job =
      cluster.map_linked(remote, std::move(copies), rows, base_of(kernel).task_options(), began);
  return Future::make(std::move(call));
}

Definition ClientBase::find(const std::string& reference) {
  const HeldKernels::Kernel kernel = session().registry().find(reference);
  held_.add(kernel);
  const Definition& found = kernel->definition();
  if (!kernel->labels_conflict()) return found;
  // Its authors disagree on its names, so matching keywords or fields by them would be a guess.
  const Signature unnamed = unpack_body(found.packed.body).signature;
  return unpack_definition({found.packed.body, pack_labels(found.name, unnamed, {})});
}

}  // namespace kernelcast::python
