#include "signatures.hpp"

#include <algorithm>
#include <array>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "dtypes.hpp"

namespace kernelcast::python {
namespace {

// In the order of their enumerators.
constexpr auto roles =
    std::to_array<std::string_view>({"input", "output", "inout", "dimension", "function"});
constexpr auto operations = std::to_array<std::string_view>(
    {"number", "variable", "add", "subtract", "multiply", "divide"});

template <class Enum>
Enum enumerator_named(std::span<const std::string_view> names, nb::handle name) {
  const auto text = nb::cast<std::string>(name);
  const auto found = std::ranges::find(names, text);
  if (found == names.end()) throw ArgumentError("a signature can't hold \"" + text + "\"");
  return static_cast<Enum>(found - names.begin());
}

template <class... Members>
nb::object make(const char* type, const Members&... members) {
  return nb::module_::import_("kernelcast._signature").attr(type)(members...);
}

nb::object describe_in_python(const std::string& label) { return nb::cast(label); }
nb::object describe_in_python(const Type& type) {
  return make("Type", dtype_of(type.element), type.is_list() ? type.item().rank : type.rank,
              type.is_list());
}
nb::object describe_in_python(const Port& port) {
  return make("Port", port.name, describe_in_python(port.type));
}
nb::object describe_in_python(const Term& term) {
  return nb::make_tuple(operations.at(static_cast<std::size_t>(term.op)), term.value);
}
nb::object describe_in_python(const Extent& extent);
nb::object describe_in_python(const Parameter& parameter);

template <class Range>
nb::tuple tuple_of(const Range& range) {
  nb::list members;
  for (const auto& member : range) members.append(describe_in_python(member));
  return nb::tuple(members);
}

nb::object describe_in_python(const Extent& extent) { return tuple_of(extent); }

nb::object describe_in_python(const Parameter& parameter) {
  nb::object callee = nb::none();
  if (parameter.role == Role::function) {
    const auto& [taken, returned] = parameter.callee;
    callee = make("Callee", tuple_of(taken), returned ? dtype_of(*returned) : nb::none());
  }
  return make("Parameter", parameter.name, describe_in_python(parameter.type),
              roles.at(static_cast<std::size_t>(parameter.role)), tuple_of(parameter.extents),
              callee, parameter.of_setup, parameter.trim_slot);
}

Type type_from(nb::handle object) {
  const Type type{element_of(object.attr("dtype")), nb::cast<std::uint32_t>(object.attr("rank"))};
  return nb::cast<bool>(object.attr("is_list")) ? Type::list_of(type) : type;
}

std::vector<Type> types_from(nb::handle objects) {
  std::vector<Type> types;
  for (const nb::handle type : objects) types.push_back(type_from(type));
  return types;
}

Parameter parameter_from(nb::handle object) {
  Parameter parameter{.name = nb::cast<std::string>(object.attr("name")),
                      .type = type_from(object.attr("type")),
                      .role = enumerator_named<Role>(roles, object.attr("role"))};
  for (const nb::handle terms : nb::object(object.attr("extents"))) {
    Extent& extent = parameter.extents.emplace_back();
    for (const nb::handle term : terms) {
      extent.push_back(
          {enumerator_named<Term::Op>(operations, term[0]), nb::cast<std::int64_t>(term[1])});
    }
  }
  parameter.extents.resize(parameter.type.rank);
  if (const nb::object callee = object.attr("callee"); !callee.is_none()) {
    parameter.callee.parameters = types_from(callee.attr("parameters"));
    const nb::object returned = callee.attr("returned");
    if (!returned.is_none()) parameter.callee.returned = element_of(returned);
  }
  return parameter;
}

}  // namespace

nb::object to_python(const Type& type) { return describe_in_python(type); }

nb::object to_python(const Signature& signature) {
  return make("Signature", tuple_of(signature.parameters), tuple_of(signature.returned),
              tuple_of(signature.free_variables));
}

nb::tuple to_python(std::span<const Port> ports) { return tuple_of(ports); }

Signature signature_from(nb::handle object) {
  Signature signature{
      .returned = types_from(object.attr("returned")),
      .free_variables = nb::cast<std::vector<std::string>>(object.attr("free_variables"))};
  for (const nb::handle parameter : nb::object(object.attr("parameters"))) {
    signature.parameters.push_back(parameter_from(parameter));
  }
  return signature;
}

}  // namespace kernelcast::python
