// What tells one memoized call from another.
#include "store/call_description.hpp"

#include <array>
#include <set>

#include <catch2/catch.hpp>

#include "store/memo.hpp"

namespace kernelcast::testing {
namespace {

using namespace store;

std::string described(const Type& type, const LinkedArgument& argument) {
  const Port input{"x", type};
  return std::string(text_of(describe_call({&input, 1}, {&argument, 1}).span()));
}

Type record(const std::string& name, Kind kind, std::uint32_t alignment = 8) {
  return {{Kind::record, 64, alignment, {{name, 0, Element::of(kind)}}}, 1};
}

TEST_CASE("A value is described alike when it is passed and when it is linked") {
  const Type type = GENERATE(Type::of(Kind::int8), Type::of(Kind::float64, 2), Type::string(),
                             record("a", Kind::int64, 64));
  const std::int64_t length = GENERATE(0, 3, 20'000);
  const bool stacked = GENERATE(false, true);
  const std::uint8_t leading = stacked && !type.is_string() ? 1 : 0;
  const Type full{type.element, type.rank + leading};
  const std::array<std::int64_t, 3> extents{length, 2, 2};
  const std::string data(size_bytes_of(full, extents.data()), 'x');
  const ValueView view{bytes_of(data).data(), extents.data()};
  Buffer packed;
  pack_value(packed, 0, full, view);

  const std::string linked = described(type, {Link{{&full, 1}, 0}, leading});
  REQUIRE(linked.substr(sizeof(Digest)) == std::string(sizeof(Digest), '\0'));
  Buffer filled(bytes_of(linked));
  filled.put_at(sizeof(Digest), content_digest(packed.span()));
  CHECK(text_of(filled.span()) == described(type, {view, leading}));
}

TEST_CASE("Types and shapes and content and members and broadcasting all tell calls apart") {
  const Type matrix = Type::of(Kind::int64, 2);
  const std::array<std::int64_t, 3> numbers{1, 2, 1};
  const auto* data = reinterpret_cast<const std::byte*>(numbers.data());
  const ValueView view{data, numbers.data()};
  const std::array twins{matrix, matrix};
  const std::array others{Type::string(), matrix};
  const std::vector<std::string> all{
      described(matrix, {view}),
      described(matrix, {ValueView{data + 8, numbers.data()}}),
      described(matrix, {ValueView{data, numbers.data() + 1}}),
      described(Type::of(Kind::float64, 2), {view}),
      described(Type::of(Kind::int64, 1), {view, 1}),
      described(matrix, {Link{{&matrix, 1}, 0}}),
      described(matrix, {Link{twins, 0}}),
      described(matrix, {Link{twins, 1}}),
      described(matrix, {Link{others, 1}}),
  };
  CHECK(std::set(all.begin(), all.end()).size() == all.size());
}

TEST_CASE("The types of fields and of a list's items count but names do not") {
  const auto linked = [](const Type& type) { return described(type, {Link{{&type, 1}, 0}}); };
  CHECK(linked(record("a", Kind::int64)) == linked(record("b", Kind::int64)));
  CHECK(linked(record("a", Kind::int64)) != linked(record("a", Kind::float64)));
  CHECK(linked(Type::list_of(Type::of(Kind::int8, 1))) !=
        linked(Type::list_of(Type::of(Kind::int8, 2))));
  CHECK(linked(Type::list_of(Type::string())) != linked(Type::list_of(Type::bytes())));
}

}  // namespace
}  // namespace kernelcast::testing
