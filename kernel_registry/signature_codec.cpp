// Counts, sizes and offsets are uint32, extents and terms' values int64, and enums one byte.
//
//   signature  count parameter..., count type..., the count of free variables
//   parameter  type, role (plus 128 if it is the setup's), an extent for each axis, its trim slot
//              plus one or else 0; for a function pointer also its callee
//   callee     count type..., count element (none or one)
//   type       element, rank
//   element    kind; for a record also size, alignment, count field...
//   field      offset, element, count extent...
//   extent     count term..., each an operation and, for a number or a variable, its value
#include "kernel_registry/signature_codec.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <string_view>

#include <fmt/core.h>

#include "kernel_registry/limits.hpp"
#include "kernel_registry/signature_check.hpp"

namespace kernelcast {
namespace {

constexpr std::uint8_t setup_bit = 128;

bool has_value(Term::Op op) { return op == Term::Op::number || op == Term::Op::variable; }

void put_count(ByteSink& sink, std::size_t count) { sink.put(static_cast<std::uint32_t>(count)); }

void pack_element(ByteSink& sink, const Element& element) {
  sink.put(element.kind);
  if (element.kind == Kind::list) {
    const Type item = Type{element, 1}.item();
    pack_element(sink, item.element);
    sink.put(item.rank);
  }
  if (element.kind != Kind::record) return;
  sink.put(element.size_bytes);
  sink.put(element.alignment);
  put_count(sink, element.fields.size());
  for (const Field& field : element.fields) {
    sink.put(field.offset_bytes);
    pack_element(sink, field.element);
    put_count(sink, field.extents.size());
    for (const std::int64_t extent : field.extents) sink.put(extent);
  }
}

void pack_type(ByteSink& sink, const Type& type) {
  pack_element(sink, type.element);
  sink.put(type.rank);
}

void pack_callee(ByteSink& sink, const Callee& callee) {
  put_count(sink, callee.parameters.size());
  for (const Type& type : callee.parameters) pack_type(sink, type);
  put_count(sink, callee.returned ? 1 : 0);
  if (callee.returned) pack_element(sink, *callee.returned);
}

void pack_parameter(ByteSink& sink, const Parameter& parameter) {
  pack_type(sink, parameter.type);
  sink.put<std::uint8_t>(static_cast<std::uint8_t>(parameter.role) |
                         (parameter.of_setup ? setup_bit : 0U));
  for (std::uint32_t axis = 0; axis < parameter.type.rank; ++axis) {
    const Extent& extent = parameter.extents.at(axis);
    put_count(sink, extent.size());
    for (const Term& term : extent) {
      sink.put(term.op);
      if (has_value(term.op)) sink.put(term.value);
    }
  }
  sink.put<std::uint32_t>(parameter.trim_slot ? *parameter.trim_slot + 1 : 0);
  if (parameter.role == Role::function) pack_callee(sink, parameter.callee);
}

std::uint32_t get_count(ByteReader& reader, std::uint32_t most, std::string_view what) {
  const auto count = reader.get<std::uint32_t>();
  if (count > most) {
    throw LimitError(fmt::format("the signature has {} {}; the limit is {}", count, what, most));
  }
  return count;
}

template <class Enum>
Enum known(Enum value, Enum last, std::string_view what) {
  if (value > last) {
    throw FormatError(
        fmt::format("the signature has an unknown {}, {}", what, static_cast<int>(value)));
  }
  return value;
}

template <class Enum>
Enum get_enum(ByteReader& reader, Enum last, std::string_view what) {
  return known(reader.get<Enum>(), last, what);
}

Element unpack_element(ByteReader& reader, std::uint32_t nesting) {
  const Kind kind = get_enum(reader, Kind::list, "kind of element");
  if (kind == Kind::list) {
    if (nesting != 0) throw FormatError("the signature has a list within a struct or a list");
    Type item{unpack_element(reader, 1)};
    item.rank = get_count(reader, max_rank, "axes in an array");
    return Type::list_of(item).element;
  }
  if (kind != Kind::record) return Element::of(kind);
  if (nesting == max_struct_nesting) {
    throw LimitError(fmt::format("the signature nests structs over {} deep", max_struct_nesting));
  }
  Element record{kind};
  record.size_bytes = reader.get<std::uint32_t>();
  record.alignment = reader.get<std::uint32_t>();
  const std::uint32_t count = get_count(reader, max_struct_fields, "fields in a struct");
  for (std::uint32_t index = 0; index < count; ++index) {
    Field& field = record.fields.emplace_back(Field{fmt::format("field{}", index)});
    field.offset_bytes = reader.get<std::uint32_t>();
    field.element = unpack_element(reader, nesting + 1);
    field.extents.resize(get_count(reader, max_rank, "axes in a field"));
    for (std::int64_t& extent : field.extents) extent = reader.get<std::int64_t>();
  }
  return record;
}

Type unpack_type(ByteReader& reader) {
  Type type{unpack_element(reader, 0)};
  type.rank = get_count(reader, max_rank, "axes in an array");
  return type;
}

Callee unpack_callee(ByteReader& reader) {
  Callee callee;
  callee.parameters.resize(get_count(reader, max_slots, "parameters in a function pointer"));
  for (Type& type : callee.parameters) type = unpack_type(reader);
  if (get_count(reader, 1, "values returned by a function pointer") == 1) {
    callee.returned = unpack_element(reader, 0);
  }
  return callee;
}

Parameter unpack_parameter(ByteReader& reader, std::uint32_t index) {
  Parameter parameter{fmt::format("arg{}", index), unpack_type(reader)};
  const auto role = reader.get<std::uint8_t>();
  parameter.role = known(static_cast<Role>(role % setup_bit), Role::function, "role");
  parameter.of_setup = role >= setup_bit;
  parameter.extents.resize(parameter.type.rank);
  for (Extent& extent : parameter.extents) {
    extent.resize(get_count(reader, max_extent_terms, "terms in an extent"));
    for (Term& term : extent) {
      term.op = get_enum(reader, Term::Op::divide, "operation");
      if (has_value(term.op)) term.value = reader.get<std::int64_t>();
    }
  }
  if (const auto trim = reader.get<std::uint32_t>(); trim != 0) parameter.trim_slot = trim - 1;
  if (parameter.role == Role::function) parameter.callee = unpack_callee(reader);
  return parameter;
}

// These two take a const or a mutable object, so that reading and writing share one order.
void for_each_field_label(auto& element, const auto& visit) {
  for (auto& field : element.fields) {
    visit(field.name);
    for_each_field_label(field.element, visit);
  }
}

void for_each_label(auto& signature, const auto& visit) {
  for (auto& parameter : signature.parameters) {
    visit(parameter.name);
    for_each_field_label(parameter.type.element, visit);
    for (auto& type : parameter.callee.parameters) for_each_field_label(type.element, visit);
    if (parameter.callee.returned) for_each_field_label(*parameter.callee.returned, visit);
  }
  for (auto& type : signature.returned) for_each_field_label(type.element, visit);
  for (auto& name : signature.free_variables) visit(name);
}

}  // namespace

void pack_signature(ByteSink& sink, const Signature& signature) {
  put_count(sink, signature.parameters.size());
  for (const Parameter& parameter : signature.parameters) pack_parameter(sink, parameter);
  put_count(sink, signature.returned.size());
  for (const Type& type : signature.returned) pack_type(sink, type);
  put_count(sink, signature.free_variables.size());
}

Signature unpack_signature(ByteReader& reader) {
  Signature signature;
  const std::uint32_t parameters = get_count(reader, max_slots, "parameters");
  for (std::uint32_t index = 0; index < parameters; ++index) {
    signature.parameters.push_back(unpack_parameter(reader, index));
  }
  signature.returned.resize(get_count(reader, max_slots, "returned values"));
  for (Type& type : signature.returned) type = unpack_type(reader);
  const std::uint32_t variables = get_count(reader, max_slots, "free dimensions");
  for (std::uint32_t index = 0; index < variables; ++index) {
    signature.free_variables.push_back(fmt::format("dim{}", index));
  }
  check_signature(signature);
  return signature;
}

std::vector<std::string> labels_of(const Signature& signature) {
  std::vector<std::string> labels;
  for_each_label(signature, [&](const std::string& label) { labels.push_back(label); });
  return labels;
}

void apply_labels(Signature& signature, const std::vector<std::string>& labels) {
  std::size_t count = 0;
  for_each_label(signature, [&](const std::string&) { ++count; });
  if (count != labels.size()) {
    throw FormatError(
        fmt::format("the signature needs {} labels, but has {}", count, labels.size()));
  }
  auto next = labels.begin();
  for_each_label(signature, [&](std::string& label) { label = *next++; });
}

std::string with_labels(std::string_view text, const Signature& signature) {
  std::map<std::string, std::string, std::less<>> labels;
  for (std::size_t slot = 0; slot < signature.parameters.size(); ++slot) {
    labels["arg" + std::to_string(slot)] = signature.parameters[slot].name;
  }
  for (std::size_t index = 0; index < signature.free_variables.size(); ++index) {
    labels["dim" + std::to_string(index)] = signature.free_variables[index];
  }
  std::string labelled;
  while (!text.empty()) {
    const auto end = std::ranges::find_if(
        text, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; });
    const std::string_view word = text.substr(0, std::max<std::size_t>(end - text.begin(), 1));
    const auto label = labels.find(word);
    labelled += label == labels.end() ? word : std::string_view(label->second);
    text.remove_prefix(word.size());
  }
  return labelled;
}

}  // namespace kernelcast
