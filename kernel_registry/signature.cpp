#include "kernel_registry/signature.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "kernel_registry/extent.hpp"

namespace kernelcast {
namespace {

bool trims_another(const Signature& signature, std::uint32_t slot) {
  return std::ranges::any_of(signature.parameters,
                             [&](const Parameter& other) { return other.trim_slot == slot; });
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
  return describe_declared(signature, signature.parameters[port.slot]);
}

std::string describe(const Signature& signature) {
  std::vector<std::string> inputs;
  for (const Port& port : inputs_of(signature)) {
    inputs.push_back(fmt::format("{}: {}", port.name, describe(signature, port)));
  }
  std::vector<std::string> results;
  for (const Port& port : results_of(signature)) results.push_back(describe(signature, port));
  const auto result =
      results.size() == 1 ? results.front() : fmt::format("({})", fmt::join(results, ", "));
  return fmt::format("({}) -> {}", fmt::join(inputs, ", "), result);
}

}  // namespace kernelcast
