#include "cli/value_reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/literal.hpp"
#include "cli/numbers.hpp"
#include "cli/text.hpp"
#include "wire/list.hpp"

namespace kernelcast::cli {
namespace {

using Form = Literal::Form;
using Extents = std::span<const std::int64_t>;

std::string name_of(const Literal& literal) {
  if (literal.form == Form::list) return "a list of " + counted(literal.items.size(), "item");
  return literal.form == Form::object ? "an object" : in_quotes(literal.text);
}

[[noreturn]] void refuse(const Literal& literal, std::string_view expected) {
  throw ArgumentError(fmt::format("expected {}, but found {}", expected, name_of(literal)));
}

void append_array(const Literal& literal, const Element& element, Extents extents, Buffer& out);

void append_record(const Literal& literal, const Element& record, Buffer& out) {
  if (literal.form != Form::object) refuse(literal, "an object " + describe(record));
  for (const Literal& item : literal.items) {
    if (std::ranges::find(record.fields, item.key, &Field::name) == record.fields.end()) {
      throw ArgumentError(
          fmt::format("{} is not a field of {}", in_quotes(item.key), describe(record)));
    }
  }
  const std::size_t start = out.size();
  std::fill_n(out.extend(record.size_bytes), record.size_bytes, std::byte{0});
  for (const Field& field : record.fields) {
    const Literal* item = literal.member(field.name);
    if (item == nullptr) throw ArgumentError(fmt::format("field {} is missing", field.name));
    Buffer content;
    try {
      append_array(*item, field.element, field.extents, content);
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("field {}: {}", field.name, error.what()));
    }
    std::ranges::copy(content.span(), out.data() + start + field.offset_bytes);
  }
}

void append_element(const Literal& literal, const Element& element, Buffer& out) {
  if (element.kind == Kind::record) {
    append_record(literal, element, out);
  } else if (literal.form == Form::object && is_complex(element.kind)) {
    const Element half = Element::of(half_of(element.kind));
    const std::vector<Field> halves{{"real", 0, half}, {"imag", half.size_bytes, half}};
    append_record(literal, {Kind::record, element.size_bytes, element.alignment, halves}, out);
  } else if (literal.form == Form::list || literal.form == Form::object) {
    refuse(literal, "a number");
  } else {
    read_number(literal.text, element.kind, out.extend(element.size_bytes));
  }
}

void append_array(const Literal& literal, const Element& element, Extents extents, Buffer& out) {
  if (extents.empty()) {
    append_element(literal, element, out);
    return;
  }
  if (literal.form != Form::list || std::ssize(literal.items) != extents.front()) {
    refuse(literal, "a list of " + counted(static_cast<std::size_t>(extents.front()), "item"));
  }
  for (const Literal& item : literal.items) append_array(item, element, extents.subspan(1), out);
}

/// What the first item at each depth says. An empty list stands for any rank.
std::vector<std::int64_t> extents_of(const Literal& literal, std::uint32_t rank) {
  std::vector<std::int64_t> extents;
  for (const Literal* list = &literal; list->form == Form::list; list = list->items.data()) {
    extents.push_back(std::ssize(list->items));
    if (list->items.empty()) {
      extents.resize(std::max<std::size_t>(extents.size(), rank), 0);
      break;
    }
  }
  if (extents.size() > max_rank) {
    throw LimitError(
        fmt::format("its lists have {} axes; the limit is {}", extents.size(), max_rank));
  }
  return extents;
}

void append_item(const Literal& literal, const Type& item, ListBuilder& list) {
  if (item.is_string() || (item.is_bytes() && literal.form == Form::string)) {
    if (literal.form != Form::string) refuse(literal, "a string in quotes");
    const std::int64_t length = std::ssize(literal.text);
    list.append({bytes_of(literal.text).data(), &length});
    return;
  }
  const std::vector<std::int64_t> extents = extents_of(literal, item.rank);
  if (extents.size() != item.rank) refuse(literal, describe(item));
  Buffer data;
  append_array(literal, item.element, extents, data);
  list.append({data.data(), extents.data()});
}

Value read_list(const Literal& literal, const Type& item) {
  ListBuilder list(item);
  for (std::size_t index = 0; index < literal.items.size(); ++index) {
    try {
      append_item(literal.items[index], item, list);
    } catch (const ArgumentError& error) {
      throw ArgumentError(fmt::format("at [{}]: {}", index, error.what()));
    }
  }
  return list.finish();
}

}  // namespace

Value read_value(std::string_view text, const Type& type) {
  const bool list = trimmed(text).starts_with('[');
  if (type.is_string() || (type.is_bytes() && !list)) {
    return {type.element, {std::ssize(text)}, Bytes::copy_of(bytes_of(text))};
  }
  Value value{type.element};
  Buffer data;
  if (type.rank == 0 && type.element.kind != Kind::record && !list &&
      !trimmed(text).starts_with('{')) {
    read_number(text, type.element.kind, data.extend(type.element.size_bytes));
  } else {
    if (type.rank > 0 && !list) {
      throw ArgumentError(fmt::format("{} is not a list in square brackets, for {}",
                                      in_quotes(text), describe(type)));
    }
    const Literal literal = parse_literal(text);
    if (type.is_list()) return read_list(literal, type.item());
    value.extents = extents_of(literal, type.rank);
    append_array(literal, type.element, value.extents, data);
  }
  value.data = Bytes(std::move(data));
  return value;
}

}  // namespace kernelcast::cli
