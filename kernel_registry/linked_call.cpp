// The linked form is a Mark for each input; then for each link a Member for each value of its
// sequence, up to the one that is meant, and any plan of its fields; then the other arguments, as
// packed values or columns.
#include "kernel_registry/linked_call.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/link_conversion.hpp"
#include "kernel_registry/unlinked.hpp"
#include "wire/list.hpp"

namespace kernelcast {

struct [[gnu::packed]] Unlinked::Mark {
  std::uint8_t leading;
  std::uint16_t members;  ///< 0 for an argument that is no link.
  std::uint8_t has_plan;
};

namespace {

using Mark = Unlinked::Mark;

/// Empty rows take no memory in an array, but do in a list.
constexpr std::int64_t max_empty_rows = std::int64_t{1} << 20;

/// As much of a type as it takes to find a value of it, and to convert its numbers.
struct [[gnu::packed]] Member {
  Kind kind;
  std::uint8_t rank;
  std::uint8_t alignment;
  std::uint32_t size_bytes;
};

Type read_member(ByteReader& reader) {
  const auto member = reader.get<Member>();
  if (member.rank > max_rank || member.size_bytes == 0 || member.alignment > ByteSink::alignment ||
      !std::has_single_bit(member.alignment) ||
      (is_number(member.kind) && member.size_bytes != Element::of(member.kind).size_bytes)) {
    throw FormatError("a link has an impossible type");
  }
  return {{member.kind, member.size_bytes, member.alignment}, member.rank};
}

}  // namespace

Unlinked::Unlinked(std::span<const Port> inputs, ByteSpan arguments,
                   std::span<const ByteSpan> sequences, std::int64_t rows)
    : values(inputs.size()), columns(rows == 0 ? 0 : inputs.size()), leading(inputs.size()) {
  ByteReader reader(arguments);
  const ByteSpan marks = reader.take(inputs.size() * sizeof(Mark));
  const auto mark_of = [&](std::size_t input) {
    return ByteReader(marks.subspan(input * sizeof(Mark))).get<Mark>();
  };
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Mark mark = mark_of(input);
    leading[input] = mark.leading;
    if (inputs[input].type.rank + mark.leading > max_rank ||
        (inputs[input].type.is_list() && mark.leading != 0) || (rows != 0 && mark.leading != 0)) {
      throw FormatError("an argument has too many axes");
    }
    if (mark.members == 0) continue;
    if (sequences.empty()) throw FormatError("a link has no value");
    values[input] = follow(inputs[input], mark, reader, sequences.front());
    sequences = sequences.subspan(1);
    if (rows == 0) continue;
    const auto [data, extents] = values[input];
    columns[input] = {Layout::whole, {data, row_step_bytes(inputs[input].type, extents)}, extents};
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (mark_of(input).members != 0) continue;
    if (rows == 0) {
      values[input] = unpack_value(reader, with_leading_axes(inputs[input].type, leading[input]));
    } else {
      columns[input] = unpack_column(reader, inputs[input].type, rows);
    }
  }
  if (!reader.done() || !sequences.empty()) throw FormatError("bytes or values are left over");
}

ValueView Unlinked::follow(const Port& input, const Mark& mark, ByteReader& members,
                           ByteSpan sequence) {
  ByteReader reader(sequence);
  Type given;
  ValueView value;
  for (std::uint16_t member = 0; member < mark.members; ++member) {
    given = read_member(members);
    value = unpack_value(reader, given);
  }
  if (mark.has_plan != 0) {
    if (given.rank != input.type.rank + mark.leading)
      throw FormatError("a link has the wrong rank");
    return {keep(rearranged(given, value, input.type.element, members).data), value.extents};
  }
  if (input.type.is_list() && !given.is_list()) return as_list(input, given, value);
  value = as_wanted(input, mark.leading, given, value);
  if (input.type.is_list())
    check_list(input.type, {value.data, size_bytes_of(given, value.extents)});
  return value;
}

ValueView Unlinked::as_list(const Port& input, const Type& given, ValueView array) {
  const Port rows{input.name, with_leading_axes(input.type.item(), 1)};
  if (rows.type.is_string()) throw FormatError("a link has the wrong type");
  array = as_wanted(rows, 0, given, array);
  if (*array.extents > max_empty_rows && size_bytes_of(given, array.extents) == 0) {
    throw LimitError(fmt::format("argument {} would be a list of {} empty arrays; the limit is {}",
                                 input.name, *array.extents, max_empty_rows));
  }
  const Value list = list_of_rows(rows.type, array);
  const std::byte* extents = keep(Bytes::copy_of(std::as_bytes(std::span(list.extents))));
  return {keep(list.data), reinterpret_cast<const std::int64_t*>(extents)};
}

ValueView Unlinked::as_wanted(const Port& input, std::uint8_t axes, const Type& given,
                              ValueView value) {
  const Element& wanted = input.type.element;
  if (given.rank != input.type.rank + axes) throw FormatError("a link has the wrong rank");
  if (given.element.kind != wanted.kind) {
    return {keep(converted(input, given, value).data), value.extents};
  }
  if (given.element.size_bytes != wanted.size_bytes) throw FormatError("a link has the wrong type");
  // A packed struct may have been put where its aligned twin is wanted.
  if (reinterpret_cast<std::uintptr_t>(value.data) % wanted.alignment == 0) return value;
  return {keep(Bytes::copy_of({value.data, size_bytes_of(given, value.extents)})), value.extents};
}

const std::byte* Unlinked::keep(Bytes copy) {
  alignas(ByteSink::alignment) static constexpr std::byte nothing{};
  return copy.empty() ? &nothing : copies_.emplace_back(std::move(copy)).data();
}

std::uint8_t check_link(const Port& input, const Type& given, bool broadcasts) {
  const Type& wanted = input.type;
  if (wanted.is_list() && given.rank == wanted.item().rank + 1 &&
      converts(given, wanted.item().element)) {
    return 0;
  }
  const bool stacks =
      broadcasts && (is_number(wanted.element.kind) || wanted.element.kind == Kind::record);
  const bool fits = given.rank == wanted.rank || (stacks && given.rank > wanted.rank);
  if (!fits ||
      (!converts(given, wanted.element) && field_plan(given.element, wanted.element).empty())) {
    throw ArgumentError(fmt::format("argument {} is {}, but the kernel takes {}", input.name,
                                    describe(given), describe(wanted)));
  }
  return static_cast<std::uint8_t>(given.rank - wanted.rank);
}

void pack_linked(ByteSink& sink, std::span<const Port> inputs,
                 std::span<const LinkedArgument> arguments, std::int64_t rows) {
  const std::size_t origin = sink.size();
  sink.extend(inputs.size() * sizeof(Mark));
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    Mark mark{arguments[input].leading, 0, 0};
    if (const Link* link = std::get_if<Link>(&arguments[input].value)) {
      const auto members = link->members.first(link->member + 1);
      for (const auto& [element, rank] : members) {
        sink.put(Member{element.kind, static_cast<std::uint8_t>(rank),
                        static_cast<std::uint8_t>(element.alignment), element.size_bytes});
      }
      const Buffer plan = field_plan(members.back().element, inputs[input].type.element);
      sink.append(plan.span());
      mark.members = static_cast<std::uint16_t>(members.size());
      mark.has_plan = plan.empty() ? 0 : 1;
    }
    sink.put_at(origin + (input * sizeof(Mark)), mark);
  }
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const Type& type = inputs[input].type;
    const auto& [value, leading] = arguments[input];
    if (const auto* column = std::get_if<ColumnView>(&value)) {
      pack_column(sink, origin, type, *column, rows);
    } else if (const auto* one = std::get_if<ValueView>(&value); one != nullptr && rows != 0) {
      const ColumnView whole{
          Layout::whole, {one->data, row_step_bytes(type, one->extents)}, one->extents};
      pack_column(sink, origin, type, whole, rows);
    } else if (one != nullptr) {
      pack_value(sink, origin, leading == 0 ? type : with_leading_axes(type, leading), *one);
    }
  }
}

CallOutcome call_linked(Caller& caller, std::span<const Port> inputs, ByteSpan arguments,
                        std::span<const ByteSpan> values, std::int64_t rows, ByteSink& results) {
  std::optional<Unlinked> call;
  try {
    call.emplace(inputs, arguments, values, rows);
  } catch (const FormatError& error) {
    return {Failure{FailureKind::argument,
                    fmt::format("the arguments don't follow the signature: {}", error.what())}};
  } catch (const std::exception& error) {
    return {failure_of(error, FailureKind::limit)};
  }
  if (rows != 0) return caller.call_columns(call->columns, rows, results);
  if (std::ranges::any_of(call->leading, std::identity())) {
    return caller.call_broadcast(call->values, call->leading, results);
  }
  return caller.call_unpacked(call->values, results);
}

}  // namespace kernelcast
