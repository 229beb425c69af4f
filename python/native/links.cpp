#include "links.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "handle.hpp"

namespace kernelcast::python {
namespace {

bool holds_link_within(std::span<PyObject* const> objects, std::uint32_t depth) {
  return std::ranges::any_of(objects, [&](PyObject* object) {
    if (!PyTuple_Check(object)) return link_in(object) != nullptr;
    const auto size = static_cast<std::size_t>(PyTuple_GET_SIZE(object));
    return depth > 0 && holds_link_within({PySequence_Fast_ITEMS(object), size}, depth - 1);
  });
}

/// Whether the exception being handled may be about an argument.
bool blames_arguments() {
  try {
    throw;
  } catch (const ArgumentError&) {
    return true;
  } catch (const nb::python_error& error) {
    return error.matches(nb::module_::import_("kernelcast._errors").attr("ArgumentError"));
  } catch (...) {
    return false;
  }
}

}  // namespace

Future* link_in(PyObject* object) {
  if (nb::handle(object).type().is(Future::type())) return &Future::from(object);
  const Handle* const handle = Handle::from(object);
  return handle == nullptr ? nullptr : &Future::from(handle->future);
}

bool holds_link(std::span<PyObject* const> objects) { return holds_link_within(objects, max_rank); }

void explain_links(nb::handle code, std::span<PyObject* const> arguments, const char* use) {
  if (!blames_arguments()) return;
  nb::list given;
  for (const nb::handle argument : arguments) given.append(argument);
  nb::module_::import_("kernelcast._links").attr("explain")(code, given, use);
}

Operands::Operands(const Specialization& specialization, std::span<PyObject* const> objects) {
  const std::string& kernel = specialization.definition().name;
  const std::span<const Port> inputs = specialization.inputs();
  for (PyObject* const& object : objects) {
    if (Future* const link = link_in(object)) {
      for (const std::uint32_t member : link->outline().members) {
        operands_.push_back({detail::ResultOf{link->call().job, member}});
      }
      continue;
    }
    if (operands_.size() >= inputs.size()) {
      throw ArgumentError(
          fmt::format("{}: got more than the {} arguments that it takes", kernel, inputs.size()));
    }
    const Arguments& value =
        values_.emplace_front(kernel, inputs.subspan(operands_.size(), 1), std::span(&object, 1),
                              specialization.broadcasts());
    const std::uint8_t leading = value.leading().empty() ? 0 : value.leading().front();
    operands_.push_back({value.values().front(), leading});
  }
}

}  // namespace kernelcast::python
