#include "kernel_registry/signature.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/extent.hpp"

namespace kernelcast {
namespace {

bool trims_another(const Signature& signature, std::uint32_t slot) {
  return std::ranges::any_of(signature.parameters,
                             [&](const Parameter& other) { return other.trim_slot == slot; });
}

std::string describe_callee(const Callee& callee) {
  std::vector<std::string> parameters;
  parameters.reserve(callee.parameters.size());
  for (const Type& type : callee.parameters) {
    parameters.push_back(describe(type.element) + (type.rank == 0 ? "" : "*"));
  }
  return fmt::format("({}) -> {}", fmt::join(parameters, ", "),
                     callee.returned ? describe(*callee.returned) : "()");
}

std::string describe_ports(const Signature& signature, const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  texts.reserve(ports.size());
  for (const Port& port : ports) {
    texts.push_back(fmt::format("{}: {}", port.name, describe(signature, port)));
  }
  return fmt::format("({})", fmt::join(texts, ", "));
}

}  // namespace

std::vector<Port> inputs_of(const Signature& signature) {
  std::vector<Port> ports;
  for (std::uint32_t slot = 0; slot < signature.parameters.size(); ++slot) {
    const Parameter& parameter = signature.parameters[slot];
    if (is_passed(parameter) && !parameter.of_setup)
      ports.push_back({parameter.name, parameter.type, slot});
  }
  return ports;
}

std::vector<Port> unbound_of(const Signature& signature) {
  std::vector<Port> ports;
  for (std::uint32_t slot = 0; slot < signature.parameters.size(); ++slot) {
    const Parameter& parameter = signature.parameters[slot];
    if (parameter.role == Role::function || (parameter.of_setup && is_passed(parameter))) {
      ports.push_back({parameter.name, parameter.type, slot});
    }
  }
  return ports;
}

std::vector<Port> results_of(const Signature& signature) {
  std::vector<Port> ports;
  const auto count = static_cast<std::uint32_t>(signature.parameters.size());
  for (std::uint32_t index = 0; index < signature.returned.size(); ++index) {
    auto name = signature.returned.size() == 1 ? "result" : fmt::format("result_{}", index);
    ports.push_back({std::move(name), signature.returned[index], count + index});
  }
  for (std::uint32_t slot = 0; slot < count; ++slot) {
    const Parameter& parameter = signature.parameters[slot];
    if (is_written(parameter)) ports.push_back({parameter.name, parameter.type, slot});
  }
  std::erase_if(ports, [&](const Port& port) { return trims_another(signature, port.slot); });
  return ports;
}

std::string describe(const Signature& signature, const Port& port) {
  const Type& type = port.type;
  if (port.slot >= signature.parameters.size() || type.is_string() || type.is_bytes()) {
    return describe(type);
  }
  const Parameter& parameter = signature.parameters[port.slot];
  if (parameter.role == Role::function) return describe_callee(parameter.callee);
  return describe_declared(signature, parameter);
}

std::string describe(const Signature& signature) {
  std::vector<std::string> results;
  for (const Port& port : results_of(signature)) results.push_back(describe(signature, port));
  const auto result =
      results.size() == 1 ? results.front() : fmt::format("({})", fmt::join(results, ", "));
  const std::vector<Port> unbound = unbound_of(signature);
  return fmt::format(
      "{} -> {}{}", describe_ports(signature, inputs_of(signature)), result,
      unbound.empty() ? "" : ", after binding " + describe_ports(signature, unbound));
}

}  // namespace kernelcast
