#include "client/declared_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast::detail {
namespace {

Family family_of(Kind kind) {
  if (kind == Kind::boolean) return Family::boolean;
  if (is_signed(kind)) return Family::signed_integer;
  if (is_unsigned(kind)) return Family::unsigned_integer;
  if (is_float(kind)) return Family::real;
  if (is_complex(kind)) return Family::complex;
  if (kind == Kind::text) return Family::text;
  if (kind == Kind::list) return Family::list;
  return kind == Kind::byte ? Family::byte : Family::record;
}

bool matches(const DeclaredElement& declared, const Element& element) {
  return declared.size_bytes == element.size_bytes &&
         (declared.family == family_of(element.kind) ||
          (declared.family == Family::any_integer && is_integer(element.kind)));
}

/// Appends a record's numbers in order, until there are `most`.
void flatten(const Element& element, std::size_t most, std::vector<const Element*>& numbers) {
  if (element.kind != Kind::record) return numbers.push_back(&element);
  for (const Field& field : element.fields) {
    std::int64_t count = 1;
    for (const std::int64_t extent : field.extents) count *= extent;
    for (; count > 0 && numbers.size() < most; --count) flatten(field.element, most, numbers);
  }
}

std::string describe(const DeclaredElement& element) {
  const std::size_t bits = 8 * element.size_bytes;
  switch (element.family) {
    case Family::boolean:
      return "bool";
    case Family::signed_integer:
    case Family::any_integer:
      return fmt::format("int{}", bits);
    case Family::unsigned_integer:
      return fmt::format("uint{}", bits);
    case Family::real:
      return fmt::format("float{}", bits);
    case Family::complex:
      return fmt::format("complex{}", bits);
    case Family::text:
      return "string";
    case Family::byte:
      return "bytes";
    case Family::list:
      return "list";
    case Family::record:
      break;
  }
  return fmt::format("a struct of {} bytes", element.size_bytes);
}

void check_ports(const Definition& definition, const std::vector<DeclaredType>& declared,
                 const std::vector<Port>& ports, std::string_view noun) {
  const auto refuse = [&](const std::string& difference) {
    throw ArgumentError(fmt::format("{0}: {1}, but the kernel is {0}{2}", definition.name,
                                    difference, kernelcast::describe(definition.signature)));
  };
  if (declared.size() != ports.size()) {
    refuse(fmt::format("the declared call has {} {}{}", declared.size(), noun,
                       declared.size() == 1 ? "" : "s"));
  }
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (matches(declared[index], ports[index].type)) continue;
    const std::string& name = ports[index].name;
    refuse(fmt::format("{} is declared as {}",
                       name == noun ? "the " + name : fmt::format("{} {}", noun, name),
                       describe(declared[index])));
  }
}

}  // namespace

bool matches(const DeclaredType& declared, const Type& type) {
  if (declared.rank != type.rank || !matches(declared.element, type.element)) return false;
  if (type.is_list()) return matches(declared.items.front(), type.item());
  if (declared.members.empty()) return true;
  std::vector<const Element*> numbers;
  flatten(type.element, declared.members.size(), numbers);
  return std::ranges::equal(declared.members, numbers, [](const auto& member, const auto* number) {
    return matches(member, *number);
  });
}

std::string describe(const DeclaredType& type) {
  if (!type.items.empty()) return "list of " + describe(type.items.front());
  std::vector<std::string> members;
  members.reserve(type.members.size());
  for (const auto& member : type.members) members.push_back(describe(member));
  std::string text = describe(type.element);
  if (!members.empty()) text += fmt::format(" {{{}}}", fmt::join(members, ", "));
  if (type.rank == 0 || type.element.family == Family::text ||
      type.element.family == Family::byte) {
    return text;
  }
  return fmt::format("{}[{}]", text, fmt::join(std::vector<char>(type.rank, ':'), ","));
}

void check_declared_call(const Definition& definition, const DeclaredCall& call) {
  check_ports(definition, call.inputs, inputs_of(definition.signature), "argument");
  check_ports(definition, call.results, results_of(definition.signature), "result");
}

}  // namespace kernelcast::detail
