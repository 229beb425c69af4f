#include "wire/type.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast {
namespace {

struct KindFacts {
  std::string_view name;
  std::uint32_t size_bytes;
  std::uint32_t alignment;
};

// In the order of Kind.
constexpr std::array<KindFacts, 15> kinds{{
    {"bool", 1, 1},
    {"int8", 1, 1},
    {"int16", 2, 2},
    {"int32", 4, 4},
    {"int64", 8, 8},
    {"uint8", 1, 1},
    {"uint16", 2, 2},
    {"uint32", 4, 4},
    {"uint64", 8, 8},
    {"float32", 4, 4},
    {"float64", 8, 8},
    {"complex64", 8, 4},
    {"complex128", 16, 8},
    {"string", 1, 1},
    {"bytes", 1, 1},
}};

template <class Axes>
std::string describe_array(const Element& element, const Axes& axes) {
  const bool plain = axes.empty() || element.kind == Kind::text || element.kind == Kind::byte ||
                     element.kind == Kind::list;
  return plain ? describe(element) : fmt::format("{}[{}]", describe(element), fmt::join(axes, ","));
}

}  // namespace

Element Element::of(Kind kind) {
  const auto& facts = kinds.at(static_cast<std::size_t>(kind));
  return {kind, facts.size_bytes, facts.alignment, {}};
}

// The one field has an extent of 0 for each axis of an item.
Type Type::list_of(const Type& item) {
  const std::uint32_t alignment =
      std::max<std::uint32_t>(alignof(std::int64_t), item.element.alignment);
  const Field items{"", 0, item.element, std::vector<std::int64_t>(item.rank, 0)};
  return {{Kind::list, 1, alignment, {items}}, 1};
}

Type Type::item() const {
  const Field& items = element.fields.at(0);
  return {items.element, static_cast<std::uint32_t>(items.extents.size())};
}

std::string describe(const Element& element) {
  if (element.kind == Kind::list) return "list of " + describe(Type{element, 1}.item());
  if (element.kind != Kind::record) {
    return std::string(kinds.at(static_cast<std::size_t>(element.kind)).name);
  }
  std::vector<std::string> fields;
  fields.reserve(element.fields.size());
  for (const auto& field : element.fields) {
    const auto type = describe(field.element, field.extents);
    fields.push_back(field.name.empty() ? type : fmt::format("{}: {}", field.name, type));
  }
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

std::string describe(const Type& type) {
  return describe_array(type.element, std::vector<char>(type.rank, ':'));
}

std::string describe(const Element& element, std::span<const std::int64_t> extents) {
  return describe_array(element, extents);
}

}  // namespace kernelcast
