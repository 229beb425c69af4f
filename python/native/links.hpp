// Futures and handles as a task's arguments.
#pragma once

#include <forward_list>
#include <span>

#include <boost/container/small_vector.hpp>

#include "arguments.hpp"
#include "client/session.hpp"
#include "future.hpp"
#include "specialization.hpp"

namespace kernelcast::python {

/// A future itself, the future of a handle's put, or null for any other object.
Future* link_in(PyObject* object);

/// Whether a future or a handle is among them, or within tuples that are.
bool holds_link(std::span<PyObject* const> objects);

/// Call it while handling an exception. If that came of futures or handles that were out of place,
/// it throws a clearer one. `use` is a `kernelcast._links.Use`.
void explain_links(nb::handle code, std::span<PyObject* const> arguments, const char* use);

/// One task's arguments, of which some are futures or handles. A future of a tuple gives an input
/// for each member.
class Operands {
 public:
  /// Throws as Arguments does.
  Operands(const Specialization& specialization, std::span<PyObject* const> objects);

  [[nodiscard]] std::span<const detail::Operand> all() const {
    return {operands_.data(), operands_.size()};
  }

 private:
  std::forward_list<Arguments> values_;
  boost::container::small_vector<detail::Operand, 4> operands_;
};

}  // namespace kernelcast::python
