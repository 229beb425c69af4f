// The part of Python's `Client` that holds the session, and through which every task is sent.
#pragma once

#include <memory>
#include <string>

#include "bindings.hpp"
#include "client/session.hpp"
#include "future.hpp"
#include "held_kernels.hpp"

namespace kernelcast::python {

class KernelBase;

/// Used with the GIL, which the session gives up whenever it must wait.
class ClientBase {
 public:
  explicit ClientBase(std::unique_ptr<detail::Session> session) : session_(std::move(session)) {}
  ClientBase(const ClientBase&) = delete;
  ClientBase& operator=(const ClientBase&) = delete;
  ~ClientBase() { close(); }

  /// Throws a ClusterError in a forked child, where the session's locks may be held for ever.
  detail::Session& session();
  [[nodiscard]] bool is_open() const { return session_->registry().engine().is_open(); }
  void close();

  /// Takes a vectorcall's arguments, of which the first is the kernel. `self` is this object.
  nb::object submit(nb::handle self, PyObject* const* arguments, std::size_t positional,
                    PyObject* keyword_names);
  /// `columns` has a (Layout, content) for each input. Of the `spent_s` that the caller has taken
  /// so far, `resolve_s` went on getting the specialization.
  nb::object map(nb::handle self, nb::handle kernel, nb::handle specialization,
                 const nb::list& columns, std::int64_t rows, double spent_s, float resolve_s);

  /// By a published name or an ID.
  Definition find(const std::string& reference);

 private:
  nb::object start(nb::handle self, KernelBase& kernel, PyObject* const* arguments,
                   std::size_t positional, PyObject* keyword_names, Time began);
  HeldKernels::Kernel hold(const Definition& definition);

  std::unique_ptr<detail::Session> session_;
  HeldKernels held_;
};

}  // namespace kernelcast::python
