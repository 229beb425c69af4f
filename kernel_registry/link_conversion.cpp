#include "kernel_registry/link_conversion.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kernel_registry/conversion.hpp"
#include "kernel_registry/dimensions.hpp"

namespace kernelcast {
namespace {

/// A plan has one of these for each field of the wanted struct, each followed by its own fields'.
struct [[gnu::packed]] FieldSource {
  std::uint32_t offset_bytes;
  std::uint32_t size_bytes;
  Kind kind;
};

ForeignElement foreign(const Element& element) {
  Family family = element.kind == Kind::boolean ? Family::boolean : Family::other;
  if (element.kind == Kind::record) family = Family::record;
  if (is_signed(element.kind)) family = Family::signed_integer;
  if (is_unsigned(element.kind)) family = Family::unsigned_integer;
  if (is_float(element.kind)) family = Family::real;
  if (is_complex(element.kind)) family = Family::complex;
  ForeignElement made{family, element.size_bytes};
  for (const Field& field : element.fields) {
    made.fields.push_back({field.name, field.offset_bytes, foreign(field.element), field.extents});
  }
  return made;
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

Value convert_safely(const Type& given, ValueView value, const Element& to) {
  ForeignArray array{
      value.data, foreign(given.element), {value.extents, value.extents + given.rank}};
  array.strides_bytes.resize(given.rank);
  // The other extents of an empty array may have any product.
  std::int64_t stride = size_bytes_of(given, value.extents) == 0 ? 0 : given.element.size_bytes;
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

void plan_fields(const Element& from, const Element& to, ByteSink& plan) {
  for (const Field& wanted : to.fields) {
    const Field& field = *std::ranges::find(from.fields, wanted.name, &Field::name);
    plan.put(FieldSource{field.offset_bytes, field.element.size_bytes, field.element.kind});
    plan_fields(field.element, wanted.element, plan);
  }
}

/// Gives `from` those fields that `to` takes, under the names that `to` has for them.
void read_fields(ByteReader& plan, Element& from, const Element& to) {
  for (const Field& wanted : to.fields) {
    const auto source = plan.get<FieldSource>();
    Field field{
        wanted.name, source.offset_bytes, {source.kind, source.size_bytes, 1}, wanted.extents};
    const Type whole{field.element, static_cast<std::uint32_t>(field.extents.size())};
    if (field.offset_bytes + size_bytes_of(whole, field.extents.data()) > from.size_bytes) {
      throw FormatError("a field lies outside its struct");
    }
    read_fields(plan, field.element, wanted.element);
    from.fields.push_back(std::move(field));
  }
}

}  // namespace

bool converts(const Type& given, const Element& to) {
  const Element& from = given.element;
  if (!is_number(from.kind) || (!is_number(to.kind) && to.kind != Kind::byte))
    return is_same(from, to);
  return converts_safely(foreign(from), to) ||
         (given.rank == 0 && converts_alone(from.kind, to.kind));
}

Value converted(const Port& input, const Type& given, ValueView value) {
  const Element& to = input.type.element;
  if (!is_number(given.element.kind) || !converts(given, to))
    throw FormatError("a link has the wrong type");
  if (converts_safely(foreign(given.element), to)) return convert_safely(given, value, to);
  return is_integer(to.kind) ? narrow_integer(input, given.element.kind, value)
                             : round_number(given, value, to);
}

Buffer field_plan(const Element& from, const Element& to) {
  Buffer plan;
  if (from.kind == Kind::record && to.kind == Kind::record && !is_same(from, to) &&
      converts_safely(foreign(from), to)) {
    plan_fields(from, to, plan);
  }
  return plan;
}

Value rearranged(Type given, ValueView value, const Element& to, ByteReader& plan) {
  read_fields(plan, given.element, to);
  return convert_safely(given, value, to);
}

}  // namespace kernelcast
