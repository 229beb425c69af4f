#include "client/bindable.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace kernelcast::detail {
namespace {

std::string names_of(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "" : ", ") + port.name;
  return names;
}

}  // namespace

Port find_bindable(const Signature& signature, std::string_view name) {
  std::vector<Port> ports = unbound_of(signature);
  for (Port& port : inputs_of(signature)) ports.push_back(std::move(port));
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return *found;
  throw ArgumentError(fmt::format("it has no input {} to bind; it has {}", name,
                                  ports.empty() ? "none" : names_of(ports)));
}

void sort_bindings(const Signature& signature, std::vector<Binding>& bindings) {
  std::ranges::sort(bindings, {}, &Binding::slot);
  const auto twice = std::ranges::adjacent_find(bindings, {}, &Binding::slot);
  if (twice == bindings.end()) return;
  throw ArgumentError(fmt::format("{} is bound twice", signature.parameters[twice->slot].name));
}

void require_bound(const Definition& definition) {
  const std::vector<Port> unbound = unbound_of(definition.signature);
  if (unbound.empty()) return;
  throw ArgumentError(
      fmt::format("{}: bind {} before it can run", definition.name, names_of(unbound)));
}

}  // namespace kernelcast::detail
