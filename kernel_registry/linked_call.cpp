// The linked form is a Mark for each input; then for each link a Member for each value of its
// sequence, up to the one that is meant; then the other arguments, as packed values or columns.
#include "kernel_registry/linked_call.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/conversion.hpp"
#include "kernel_registry/dimensions.hpp"
#include "wire/list.hpp"

namespace kernelcast {
namespace {

struct [[gnu::packed]] Mark {
  std::uint8_t leading;
  std::uint16_t members;  ///< 0 for an argument that is no link.
};

/// As much of a type as it takes to find a value of it, and to convert its numbers.
struct [[gnu::packed]] Member {
  Kind kind;
  std::uint8_t rank;
  std::uint8_t alignment;
  std::uint32_t size_bytes;
};

bool is_number(Kind kind) { return kind <= Kind::complex128; }

ForeignElement foreign(const Element& number) {
  Family family = Family::boolean;
  if (is_signed(number.kind)) family = Family::signed_integer;
  if (is_unsigned(number.kind)) family = Family::unsigned_integer;
  if (is_float(number.kind)) family = Family::real;
  if (is_complex(number.kind)) family = Family::complex;
  return {family, number.size_bytes};
}

bool is_same(const Element& left, const Element& right) {
  const auto same_field = [](const Field& one, const Field& other) {
    return (one.name == other.name || one.name.empty() || other.name.empty()) &&
           one.offset_bytes == other.offset_bytes && one.extents == other.extents &&
           is_same(one.element, other.element);
  };
  return left.kind == right.kind && left.size_bytes == right.size_bytes &&
         std::ranges::equal(left.fields, right.fields, same_field);
}

/// Whether a single number converts where an array of them would not.
bool converts_alone(Kind from, Kind to) {
  if (is_integer(from)) return is_integer(to) || is_float(to) || is_complex(to);
  return (is_float(from) && is_float(to)) ||
         ((is_float(from) || is_complex(from)) && is_complex(to));
}

bool converts(const Type& given, const Element& to) {
  const Element& from = given.element;
  if (!is_number(from.kind) || !(is_number(to.kind) || to.kind == Kind::byte))
    return is_same(from, to);
  return converts_safely(foreign(from), to) ||
         (given.rank == 0 && converts_alone(from.kind, to.kind));
}

Value convert_safely(const Type& given, ValueView value, const Element& to) {
  ForeignArray array{
      value.data, foreign(given.element), {value.extents, value.extents + given.rank}};
  array.strides_bytes.resize(given.rank);
  std::int64_t stride = given.element.size_bytes;
  for (std::size_t axis = given.rank; axis-- > 0; stride *= array.extents[axis]) {
    array.strides_bytes[axis] = stride;
  }
  return convert(array, to);
}

Value narrow_integer(const Port& input, Kind from, ValueView value) {
  const Element& to = input.type.element;
  const std::int64_t number = read_integer(from, value.data);
  const bool negative = number < 0 && is_signed(from);
  const auto bits = static_cast<std::uint64_t>(number);
  const std::uint64_t most =
      UINT64_MAX >> (64 - (8 * to.size_bytes) + (is_signed(to.kind) ? 1 : 0));
  if (negative ? !is_signed(to.kind) || ~bits > most : bits > most) {
    throw ArgumentError(
        fmt::format("argument {} is {}, which doesn't fit the kernel's {}", input.name,
                    negative ? std::to_string(number) : std::to_string(bits), describe(to)));
  }
  return {to, {}, Bytes::copy_of(std::as_bytes(std::span(&bits, 1)).first(to.size_bytes))};
}

/// To float32 or complex64.
Value round_number(const Type& given, ValueView value, const Element& to) {
  const Value wide = convert_safely(given, value, Element::of(Kind::complex128));
  ByteReader parts(wide.data.span());
  Buffer rounded;
  while (rounded.size() < to.size_bytes) rounded.put(static_cast<float>(parts.get<double>()));
  return {to, {}, Bytes(std::move(rounded))};
}

Value converted(const Port& input, const Type& given, ValueView value) {
  const Element& to = input.type.element;
  if (!is_number(given.element.kind) || !converts(given, to))
    throw FormatError("a link has the wrong type");
  if (converts_safely(foreign(given.element), to)) return convert_safely(given, value, to);
  return is_integer(to.kind) ? narrow_integer(input, given.element.kind, value)
                             : round_number(given, value, to);
}

Type read_member(ByteReader& reader) {
  const auto member = reader.get<Member>();
  if (member.rank > max_rank || member.size_bytes == 0 || member.alignment > ByteSink::alignment ||
      !std::has_single_bit(member.alignment) ||
      (is_number(member.kind) && member.size_bytes != Element::of(member.kind).size_bytes)) {
    throw FormatError("a link has an impossible type");
  }
  return {{member.kind, member.size_bytes, member.alignment}, member.rank};
}

/// One call's arguments, wherever each of them is.
class Unlinked {
 public:
  Unlinked(std::span<const Port> inputs, ByteSpan arguments, std::span<const ByteSpan> sequences,
           std::int64_t rows)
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
      columns[input] = {
          Layout::whole, {data, row_step_bytes(inputs[input].type, extents)}, extents};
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

  std::vector<ValueView> values;
  std::vector<ColumnView> columns;
  std::vector<std::uint8_t> leading;

 private:
  ValueView follow(const Port& input, Mark mark, ByteReader& members, ByteSpan sequence) {
    ByteReader reader(sequence);
    Type given;
    ValueView value;
    for (std::uint16_t member = 0; member < mark.members; ++member) {
      given = read_member(members);
      value = unpack_value(reader, given);
    }
    if (input.type.is_list() && !given.is_list()) return as_list(input, given, value);
    value = as_wanted(input, mark.leading, given, value);
    if (input.type.is_list())
      check_list(input.type, {value.data, size_bytes_of(given, value.extents)});
    return value;
  }

  ValueView as_list(const Port& input, const Type& given, ValueView array) {
    const Port rows{input.name, with_leading_axes(input.type.item(), 1)};
    if (rows.type.is_string()) throw FormatError("a link has the wrong type");
    const Value list = list_of_rows(rows.type, as_wanted(rows, 0, given, array));
    const std::byte* extents = keep(Bytes::copy_of(std::as_bytes(std::span(list.extents))));
    return {keep(list.data), reinterpret_cast<const std::int64_t*>(extents)};
  }

  ValueView as_wanted(const Port& input, std::uint8_t axes, const Type& given, ValueView value) {
    const Element& wanted = input.type.element;
    if (given.rank != input.type.rank + axes) throw FormatError("a link has the wrong rank");
    if (given.element.kind != wanted.kind) {
      return {keep(converted(input, given, value).data), value.extents};
    }
    if (given.element.size_bytes != wanted.size_bytes)
      throw FormatError("a link has the wrong type");
    // A packed struct may have been put where its aligned twin is wanted.
    if (reinterpret_cast<std::uintptr_t>(value.data) % wanted.alignment == 0) return value;
    return {keep(Bytes::copy_of({value.data, size_bytes_of(given, value.extents)})), value.extents};
  }

  /// Never null, since kernels pass even empty arrays to memcpy.
  const std::byte* keep(Bytes copy) {
    alignas(ByteSink::alignment) static constexpr std::byte nothing{};
    return copy.empty() ? &nothing : copies_.emplace_back(std::move(copy)).data();
  }

  std::vector<Bytes> copies_;
};

}  // namespace

std::uint8_t check_link(const Port& input, const Type& given, bool broadcasts) {
  const Type& wanted = input.type;
  if (wanted.is_list() && given.rank == wanted.item().rank + 1 &&
      converts(given, wanted.item().element)) {
    return 0;
  }
  const bool stacks =
      broadcasts && (is_number(wanted.element.kind) || wanted.element.kind == Kind::record);
  const bool fits = given.rank == wanted.rank || (stacks && given.rank > wanted.rank);
  if (!fits || !converts(given, wanted.element)) {
    throw ArgumentError(fmt::format("argument {} is {}, but the kernel takes {}", input.name,
                                    describe(given), describe(wanted)));
  }
  return static_cast<std::uint8_t>(given.rank - wanted.rank);
}

void pack_linked(ByteSink& sink, std::span<const Port> inputs,
                 std::span<const LinkedArgument> arguments, std::int64_t rows) {
  const std::size_t origin = sink.size();
  for (const auto& [value, leading] : arguments) {
    const Link* link = std::get_if<Link>(&value);
    sink.put(Mark{leading, static_cast<std::uint16_t>(link != nullptr ? link->member + 1 : 0)});
  }
  for (const LinkedArgument& argument : arguments) {
    const Link* link = std::get_if<Link>(&argument.value);
    if (link == nullptr) continue;
    for (const auto& [element, rank] : link->members.first(link->member + 1)) {
      sink.put(Member{element.kind, static_cast<std::uint8_t>(rank),
                      static_cast<std::uint8_t>(element.alignment), element.size_bytes});
    }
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
