#include "cli/parts.hpp"

#include <map>

#include <fmt/core.h>

namespace kernelcast::cli {
namespace {

void add_parts(const Part& whole, std::vector<Part>& parts) {
  if (whole.type.element.kind != Kind::record || whole.type.rank > 0) {
    parts.push_back(whole);
    return;
  }
  for (const Field& field : whole.type.element.fields) {
    add_parts({.name = whole.is_field ? whole.name + '.' + field.name : field.name,
               .full_name = whole.full_name + '.' + field.name,
               .port = whole.port,
               .type = {field.element, static_cast<std::uint32_t>(field.extents.size())},
               .is_field = true,
               .offset_bytes = whole.offset_bytes + field.offset_bytes,
               .extents = field.extents},
              parts);
  }
}

}  // namespace

Part whole_part(std::span<const Port> ports, std::size_t index) {
  return {ports[index].name, ports[index].name, index, ports[index].type};
}

std::vector<Part> parts_of(std::span<const Port> ports) {
  std::vector<Part> parts;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    add_parts(whole_part(ports, index), parts);
  }
  std::map<std::string, int> uses;
  for (const Part& part : parts) {
    ++uses[part.name];
    if (part.is_field) ++uses[part.full_name];
  }
  for (Part& part : parts) {
    if (uses[part.name] > 1) part.name = part.full_name;
  }
  return parts;
}

std::string Names::claim(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !taken_.insert(name).second; ++number) {
    name = fmt::format("{}_{}", wanted, number);
  }
  return name;
}

}  // namespace kernelcast::cli
