// Types, and single values in their packed form.
#include "wire/value.hpp"

#include <array>
#include <numeric>

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

using Extents = std::vector<std::int64_t>;

/// A value whose bytes count up from 1.
Value counting(const Element& element, Extents extents) {
  Value value{element, std::move(extents)};
  std::vector<std::uint8_t> bytes(size_bytes_of(value.type(), value.extents.data()));
  std::iota(bytes.begin(), bytes.end(), std::uint8_t{1});
  value.data = Bytes::copy_of(std::as_bytes(std::span(bytes)));
  return value;
}

Element tagged_point() {
  return {Kind::record,
          32,
          16,
          {{"x", 0, Element::of(Kind::float64)}, {"tags", 8, Element::of(Kind::int32), {4}}}};
}

std::vector<Value> assorted_values() {
  return {counting(Element::of(Kind::boolean), {}),     counting(Element::of(Kind::complex128), {}),
          counting(Element::of(Kind::text), {5}),       counting(Element::of(Kind::int16), {2, 3}),
          counting(Element::of(Kind::float64), {0, 7}), counting(Element::of(Kind::text), {0}),
          counting(Element::of(Kind::byte), {3}),       counting(tagged_point(), {2})};
}

std::size_t offset_within(const Buffer& buffer, const std::byte* data) {
  return static_cast<std::size_t>(data - buffer.data());
}

}  // namespace

TEST_CASE("Types are described as users write them") {
  CHECK(describe(Type::of(Kind::uint16)) == "uint16");
  CHECK(describe(Type::of(Kind::float64, 2)) == "float64[:,:]");
  CHECK(describe(Type::string()) == "string");
  CHECK(describe(Type::bytes()) == "bytes");
  CHECK(describe(tagged_point(), Extents{3, 4}) == "{x: float64, tags: int32[4]}[3,4]");
}

TEST_CASE("A sequence of values is unpacked as it was packed and each is aligned") {
  const std::size_t origin = GENERATE(0, 3);
  Buffer sink(bytes_of(std::string(origin, '#')));
  for (const Value& value : assorted_values()) pack_value(sink, origin, value.type(), value.view());

  const Buffer packed(sink.span().subspan(origin));
  ByteReader reader(packed.span());
  for (const Value& value : assorted_values()) {
    const ValueView view = unpack_value(reader, value.type());
    CHECK(offset_within(packed, view.data) % value.element.alignment == 0);
    const Value copy = Value::copy_of(value.type(), view);
    CHECK(copy.extents == value.extents);
    CHECK(copy.data == value.data);
    if (value.type().is_string()) CHECK(view.data[value.data.size()] == std::byte{0});
  }
  CHECK(reader.done());
}

TEST_CASE("Numbers are packed with no overhead") {
  const Value number = counting(Element::of(Kind::int32), {});
  Buffer packed;
  pack_value(packed, 0, number.type(), number.view());
  pack_value(packed, 0, number.type(), number.view());
  CHECK(text_of(packed.span()) == "\1\2\3\4\1\2\3\4");
}

TEST_CASE("A large array starts on a cache line") {
  const Value large = counting(Element::of(Kind::uint8), {20'000});
  Buffer packed;
  CHECK(reserve_value(packed, 0, large.type(), large.extents.data()) == 64);
  ByteReader reader(packed.span());
  CHECK(offset_within(packed, unpack_value(reader, large.type()).data) == 64);
}

TEST_CASE("Packed values that are cut short anywhere are refused") {
  for (const Value& value : assorted_values()) {
    Buffer packed;
    pack_value(packed, 0, value.type(), value.view());
    for (std::size_t size = 0; size < packed.size(); ++size) {
      ByteReader reader(packed.span().first(size));
      CHECK_THROWS_AS(unpack_value(reader, value.type()), FormatError);
    }
  }
}

TEST_CASE("Extents that are negative or overflow are refused in both directions") {
  const Extents extents = GENERATE(Extents{-1, 1}, Extents{0, -1}, Extents{-2, -2},
                                   Extents{1LL << 61, 1}, Extents{1LL << 32, 1LL << 32});
  const Type type = Type::of(Kind::float64, 2);
  Buffer packed(std::as_bytes(std::span(extents)));
  ByteReader reader(packed.span());
  CHECK_THROWS_WITH(unpack_value(reader, type), Catch::Contains("impossible extents"));
  CHECK_THROWS_AS(reserve_value(packed, 0, type, extents.data()), LimitError);
  CHECK(packed.size() == 16);
}

TEST_CASE("A packed string without its NUL is refused") {
  const Value text = counting(Element::of(Kind::text), {4});
  Buffer packed;
  pack_value(packed, 0, text.type(), text.view());
  packed.put_at(packed.size() - 1, 'x');
  ByteReader reader(packed.span());
  CHECK_THROWS_WITH(unpack_value(reader, text.type()), Catch::Contains("no final NUL"));
}

}  // namespace kernelcast
