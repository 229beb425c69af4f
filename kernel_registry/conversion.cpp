#include "kernel_registry/conversion.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast {
namespace {

/// A bool as it is stored: any byte but zero is true.
struct Flag {
  std::uint8_t bits;
};

/// An IEEE 754 number of 16 bits.
struct Half {
  std::uint16_t bits;
};

template <class T>
constexpr Family family_of = std::is_floating_point_v<T> ? Family::real
                             : std::is_signed_v<T>       ? Family::signed_integer
                                                         : Family::unsigned_integer;
template <>
constexpr Family family_of<Flag> = Family::boolean;
template <>
constexpr Family family_of<bool> = Family::boolean;
template <>
constexpr Family family_of<Half> = Family::real;
template <class T>
constexpr Family family_of<std::complex<T>> = Family::complex;

/// The size of the number, or of one half of a complex number.
template <class T>
constexpr std::size_t part_bytes = sizeof(T) / (family_of<T> == Family::complex ? 2 : 1);

template <class From, class To>
constexpr bool is_safe() {
  constexpr Family from = family_of<From>;
  constexpr Family to = family_of<To>;
  constexpr bool to_floating = to == Family::real || to == Family::complex;
  if (from == Family::boolean) return true;
  if (from == to || (from == Family::real && to_floating)) {
    return part_bytes<To> >= part_bytes<From>;
  }
  if (from == Family::real || from == Family::complex) return false;
  // NumPy counts 64-bit integers to float64 as safe, though the largest are rounded.
  if (to_floating) return part_bytes<To> > sizeof(From) || part_bytes<To> == sizeof(double);
  return to == Family::signed_integer && sizeof(To) > sizeof(From);
}

bool plain(Flag flag) { return flag.bits != 0; }

float plain(Half half) {
  const int exponent = (half.bits >> 10) & 31;
  const int fraction = half.bits & 1023;
  float size = std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 1024),
                          std::max(exponent, 1) - 25);
  if (exponent == 31) {
    size = fraction == 0 ? std::numeric_limits<float>::infinity()
                         : std::numeric_limits<float>::quiet_NaN();
  }
  return (half.bits >> 15) != 0 ? -size : size;
}

template <class T>
T plain(T number) {
  return number;
}

/// Evenly spaced numbers to read, and where to write them.
struct Run {
  const std::byte* from;
  std::int64_t from_step_bytes;
  std::byte* to;
  std::int64_t to_step_bytes;
  std::int64_t count;
};

template <class From, class To>
void cast_run(const Run& run, bool swapped) {
  if (std::is_same_v<From, To> && !swapped && run.from_step_bytes == sizeof(To) &&
      run.to_step_bytes == sizeof(To)) {
    std::memcpy(run.to, run.from, static_cast<std::size_t>(run.count) * sizeof(To));
    return;
  }
  for (std::int64_t index = 0; index < run.count; ++index) {
    std::array<std::byte, sizeof(From)> bytes{};
    std::memcpy(bytes.data(), run.from + (index * run.from_step_bytes), sizeof(From));
    for (std::size_t part = 0; swapped && part < sizeof(From); part += part_bytes<From>) {
      std::reverse(bytes.begin() + part, bytes.begin() + part + part_bytes<From>);
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number, not a character.
    const auto number = static_cast<To>(plain(std::bit_cast<From>(bytes)));
    std::memcpy(run.to + (index * run.to_step_bytes), &number, sizeof number);
  }
}

using Cast = void (*)(const Run&, bool swapped);

template <class From, class To>
constexpr Cast cast_between() {
  if constexpr (is_safe<From, To>()) return cast_run<From, To>;
  return nullptr;
}

template <class To, class... From>
Cast cast_among(const ForeignElement& from) {
  Cast cast = nullptr;
  ((from.family == family_of<From> && from.size_bytes == sizeof(From) &&
    (cast = cast_between<From, To>())),
   ...);
  return cast;
}

template <class To>
Cast cast_to(const ForeignElement& from) {
  return cast_among<To, Flag, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                    std::uint16_t, std::uint32_t, std::uint64_t, Half, float, double,
                    std::complex<float>, std::complex<double>>(from);
}

/// Null if there is no safe one.
Cast find_cast(const ForeignElement& from, Kind to) {
  // In the order of Kind.
  constexpr std::array finders{cast_to<bool>,
                               cast_to<std::int8_t>,
                               cast_to<std::int16_t>,
                               cast_to<std::int32_t>,
                               cast_to<std::int64_t>,
                               cast_to<std::uint8_t>,
                               cast_to<std::uint16_t>,
                               cast_to<std::uint32_t>,
                               cast_to<std::uint64_t>,
                               cast_to<float>,
                               cast_to<double>,
                               cast_to<std::complex<float>>,
                               cast_to<std::complex<double>>};
  const auto index = static_cast<std::size_t>(to == Kind::byte ? Kind::uint8 : to);
  return index < finders.size() ? finders[index](from) : nullptr;
}

const ForeignField* find_field(const ForeignElement& record, const std::string& name) {
  const auto field = std::find_if(record.fields.begin(), record.fields.end(),
                                  [&](const ForeignField& each) { return each.name == name; });
  return field == record.fields.end() ? nullptr : &*field;
}

/// The first field of `to` that `from` can't fill, in words; empty if there is none.
std::string field_mismatch(const ForeignElement& from, const Element& to, const std::string& path) {
  for (const Field& wanted : to.fields) {
    const ForeignField* field = find_field(from, wanted.name);
    const std::string name = path + wanted.name;
    if (field == nullptr) return fmt::format("it has no field {}", name);
    const bool nested =
        field->element.family == Family::record && wanted.element.kind == Kind::record;
    if (field->extents != wanted.extents ||
        (!nested && find_cast(field->element, wanted.element.kind) == nullptr)) {
      return fmt::format("field {} is {}, not {}", name, describe(field->element, field->extents),
                         describe(wanted.element, wanted.extents));
    }
    if (auto inner = field_mismatch(field->element, wanted.element, name + '.'); !inner.empty()) {
      return inner;
    }
  }
  return {};
}

/// One number within each element.
struct Step {
  std::size_t from_offset_bytes;
  std::size_t to_offset_bytes;
  Cast cast;
  bool swapped;
};

void plan(const ForeignElement& from, std::size_t from_offset, const Element& to,
          std::size_t to_offset, std::vector<Step>& steps) {
  if (to.kind != Kind::record) {
    steps.push_back({from_offset, to_offset, find_cast(from, to.kind), from.swapped});
  }
  for (const Field& wanted : to.fields) {
    const ForeignField& field = *find_field(from, wanted.name);
    const auto count = static_cast<std::size_t>(std::reduce(
        wanted.extents.begin(), wanted.extents.end(), std::int64_t{1}, std::multiplies()));
    for (std::size_t index = 0; index < count; ++index) {
      plan(field.element, from_offset + field.offset_bytes + (index * field.element.size_bytes),
           wanted.element, to_offset + wanted.offset_bytes + (index * wanted.element.size_bytes),
           steps);
    }
  }
}

/// Converts the part of `array` at `from` whose first axis is `axis`. Returns the end of its copy.
std::byte* walk(const ForeignArray& array, std::size_t axis, const std::byte* from,
                std::span<const Step> steps, std::int64_t to_step_bytes, std::byte* to) {
  const bool scalar = array.extents.empty();
  const std::int64_t count = scalar ? 1 : array.extents[axis];
  const std::int64_t stride = scalar ? 0 : array.strides_bytes[axis];
  if (axis + 1 < array.extents.size()) {
    for (std::int64_t index = 0; index < count; ++index) {
      to = walk(array, axis + 1, from + (index * stride), steps, to_step_bytes, to);
    }
    return to;
  }
  for (const Step& step : steps) {
    step.cast(
        {from + step.from_offset_bytes, stride, to + step.to_offset_bytes, to_step_bytes, count},
        step.swapped);
  }
  return to + (count * to_step_bytes);
}

std::string name_of(const ForeignElement& element) {
  // In the order of Family.
  constexpr std::array<std::string_view, 5> stems{"bool", "int", "uint", "float", "complex"};
  if (element.family == Family::other) return element.name;
  if (element.family == Family::boolean) return "bool";
  if (element.family != Family::record) {
    return fmt::format("{}{}", stems.at(static_cast<std::size_t>(element.family)),
                       element.size_bytes * 8);
  }
  std::vector<std::string> fields;
  fields.reserve(element.fields.size());
  for (const ForeignField& field : element.fields) {
    fields.push_back(fmt::format("{}: {}", field.name, describe(field.element, field.extents)));
  }
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

}  // namespace

std::string describe(const ForeignElement& element, std::span<const std::int64_t> extents) {
  return extents.empty() ? name_of(element)
                         : fmt::format("{}[{}]", name_of(element), fmt::join(extents, ","));
}

bool converts_safely(const ForeignElement& from, const Element& to, std::string* reason) {
  if (from.family != Family::record || to.kind != Kind::record) {
    return find_cast(from, to.kind) != nullptr;
  }
  const std::string mismatch = field_mismatch(from, to, "");
  if (reason != nullptr) *reason = mismatch;
  return mismatch.empty();
}

Value convert(const ForeignArray& array, const Element& to) {
  if (std::string reason; !converts_safely(array.element, to, &reason)) {
    throw ArgumentError(fmt::format("{} doesn't convert safely to {}{}{}", describe(array.element),
                                    describe(to), reason.empty() ? "" : ": ", reason));
  }
  Value value{to, array.extents, {}};
  const std::size_t size = size_bytes_of(value.type(), value.extents.data());
  if (size == 0) return value;

  std::vector<Step> steps;
  plan(array.element, 0, to, 0, steps);
  Buffer data;
  data.extend(size);
  if (to.kind == Kind::record) std::memset(data.data(), 0, size);
  walk(array, 0, array.data, steps, to.size_bytes, data.data());
  value.data = Bytes(std::move(data));
  return value;
}

}  // namespace kernelcast
