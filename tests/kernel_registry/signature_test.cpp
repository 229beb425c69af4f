// A signature as its caller sees it, and as bytes.
#include <functional>
#include <random>

#include <catch2/catch.hpp>

#include "kernel_registry/signature_codec.hpp"
#include "signatures.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

Buffer packed(const Signature& signature) {
  Buffer bytes;
  pack_signature(bytes, signature);
  return bytes;
}

Signature unpacked(ByteSpan bytes) {
  ByteReader reader(bytes);
  return unpack_signature(reader);
}

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) names.push_back(port.name);
  return names;
}

/// Has one of everything: nested structs, a free variable, arithmetic, a trim and a tuple.
Signature elaborate() {
  const Element point{
      Kind::record,
      8,
      4,
      {{"x", 0, Element::of(Kind::float32)}, {"up", 4, Element::of(Kind::boolean)}}};
  const Element shape{
      Kind::record, 32, 8, {{"corners", 0, point, {3}}, {"area", 24, Element::of(Kind::float64)}}};
  Signature signature{
      {{"shapes", {shape, 1}, Role::inout, {{variable(4)}}},
       parameter("y", Kind::int16, Role::output, {{variable(4), number(1), plus, number(2), over}}),
       parameter("used", Kind::uint8, Role::output),
       parameter("mode", Kind::text, Role::input, {{}})},
      {{point, 0}, Type::of(Kind::complex64, 2)},
      {"n"}};
  signature.parameters[1].trim_slot = 2;
  return signature;
}

std::string spelling_of(const Extent& extent) {
  const Signature signature{{parameter("x", Kind::int8, Role::input, {extent})}, {}, {"a", "b"}};
  return describe(signature, inputs_of(signature).front());
}

}  // namespace

TEST_CASE("The caller passes inputs and inouts but no dimensions") {
  CHECK(names_of(inputs_of(matmul_signature())) == std::vector<std::string>{"a", "b"});
  CHECK(names_of(inputs_of(elaborate())) == std::vector<std::string>{"shapes", "mode"});
  CHECK(inputs_of(matmul_signature())[1].slot == 4);
}

TEST_CASE("Results are the returned values and then the outputs less the lengths that trim") {
  CHECK(names_of(results_of(elaborate())) ==
        std::vector<std::string>{"result_0", "result_1", "shapes", "y"});
  CHECK(results_of(elaborate())[1].slot == 5);
  CHECK(names_of(results_of(find_signature())) == std::vector<std::string>{"hits"});
  CHECK(names_of(results_of({{}, {Type::string()}})) == std::vector<std::string>{"result"});
}

TEST_CASE("A signature is described as its caller sees it") {
  CHECK(describe(matmul_signature()) == "(a: float64[m,k], b: float64[k,n]) -> float64[m,n]");
  CHECK(describe(find_signature()) == "(text: string, cap: int32) -> int32[cap]");
  CHECK(describe(Signature{}) == "() -> ()");
  CHECK(describe(Signature{{}, {Type::of(Kind::int8), Type::of(Kind::float32, 2)}}) ==
        "() -> (int8, float32[:,:])");
}

TEST_CASE("An extent is spelled with the parentheses that it needs and no more") {
  const Term a = variable(1);
  const Term b = variable(2);
  CHECK(spelling_of({}) == "int8[:]");
  CHECK(spelling_of({a, b, times, number(1), minus}) == "int8[a*b-1]");
  CHECK(spelling_of({a, number(1), plus, number(2), over}) == "int8[(a+1)/2]");
  CHECK(spelling_of({a, b, number(1), minus, minus}) == "int8[a-(b-1)]");
  CHECK(spelling_of({a, b, number(2), over, times}) == "int8[a*(b/2)]");
  CHECK(spelling_of({a, number(-1), minus}) == "int8[a-(-1)]");
}

TEST_CASE("A signature survives packing and gets its labels back") {
  const Signature original = GENERATE(matmul_signature(), find_signature(), elaborate());
  Signature copy = unpacked(packed(original).span());
  CHECK(copy.parameters[0].name == "arg0");
  CHECK(Bytes(packed(copy)) == Bytes(packed(original)));
  apply_labels(copy, labels_of(original));
  CHECK(describe(copy) == describe(original));
}

TEST_CASE("Labels are made up until they are applied and a wrong number is refused") {
  Signature signature = unpacked(packed(elaborate()).span());
  CHECK(signature.free_variables == std::vector<std::string>{"dim0"});
  CHECK(describe(signature.returned[0]) == "{field0: float32, field1: bool}");
  auto labels = labels_of(elaborate());
  labels.pop_back();
  CHECK_THROWS_AS(apply_labels(signature, labels), FormatError);
  CHECK(signature.parameters[0].name == "arg0");
}

TEST_CASE("The packed form of a signature never changes") {
  // Kernel IDs depend on these bytes.
  const std::vector<std::uint8_t> expected{
      3,  0, 0, 0,                                // Three parameters.
      13, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,  // A string input of any length.
      3,  1, 0, 0, 0, 1, 1, 0, 0, 0,              // An int32 output, with one term:
      1,  2, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0, 0,     // variable 2. Slot 3 trims it.
      3,  0, 0, 0, 0, 0, 0, 0, 0, 0,              // An int32 input.
      1,  0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0};    // Returns an int32; no free variables.
  CHECK(Bytes(packed(find_signature())) == Bytes::copy_of(std::as_bytes(std::span(expected))));
}

TEST_CASE("A signature that no call could follow is refused with the reason") {
  const auto refusal = [](const std::function<void(Signature&)>& damage) -> std::string {
    Signature signature = elaborate();
    damage(signature);
    try {
      unpacked(packed(signature).span());
    } catch (const FormatError& error) {
      return error.what();
    } catch (const LimitError& error) {
      return error.what();
    }
    return "accepted";
  };
  const auto with_extent = [&](const Extent& extent) {
    return refusal([&](Signature& s) { s.parameters[1].extents[0] = extent; });
  };
  CHECK_THAT(with_extent({}), Contains("an output has no length"));
  CHECK_THAT(with_extent({number(1), plus}), Contains("lacks an operand"));
  CHECK_THAT(with_extent({number(1), number(2)}), Contains("left over"));
  CHECK_THAT(with_extent({variable(5)}), Contains("doesn't exist"));
  CHECK_THAT(with_extent({variable(-1)}), Contains("doesn't exist"));
  CHECK_THAT(with_extent({variable(3)}), Contains("not an integer"));
  CHECK_THAT(with_extent({variable(2)}), Contains("uses an output"));
  CHECK_THAT(with_extent(Extent(257, number(1))), Contains("the limit is 256"));

  const auto with_trim = [&](std::size_t index, std::uint32_t slot) {
    return refusal([&](Signature& s) { s.parameters[index].trim_slot = slot; });
  };
  CHECK_THAT(with_trim(1, 6), Contains("in no slot"));
  CHECK_THAT(with_trim(1, 3), Contains("doesn't write"));
  CHECK_THAT(with_trim(1, 4), Contains("not an integer"));
  CHECK_THAT(with_trim(3, 2), Contains("no output array"));

  const auto with_struct = [&](const std::function<void(Element&)>& damage) {
    return refusal([&](Signature& s) { damage(s.parameters[0].type.element); });
  };
  CHECK_THAT(with_struct([](Element& e) { e.alignment = 128; }), Contains("alignment"));
  CHECK_THAT(with_struct([](Element& e) { e.size_bytes = 36; }), Contains("multiple"));
  CHECK_THAT(with_struct([](Element& e) { e.fields[1].offset_bytes = 25; }), Contains("outside"));
  CHECK_THAT(with_struct([](Element& e) { e.fields[1].offset_bytes = 23; }), Contains("overlap"));
  CHECK_THAT(with_struct([](Element& e) { e.fields[0].extents = {1LL << 61}; }),
             Contains("impossible extents"));
  CHECK_THAT(with_struct([](Element& e) {
               for (int level = 0; level < 40; ++level) e = {Kind::record, 32, 8, {{"in", 0, e}}};
             }),
             Contains("nests structs"));

  CHECK_THAT(refusal([](Signature& s) { s.free_variables.emplace_back("m"); }),
             Contains("no input gives"));
  CHECK_THAT(refusal([](Signature& s) { s.parameters[3].role = Role::dimension; }),
             Contains("a dimension is not an integer"));
  CHECK_THAT(refusal([](Signature& s) { s.returned[1] = Type::of(Kind::text, 2); }),
             Contains("other than one axis"));
}

TEST_CASE("A signature that is cut short anywhere is refused") {
  const Buffer bytes = packed(elaborate());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(unpacked(bytes.span().first(size)), FormatError);
  }
}

TEST_CASE("A signature with random damage is refused or else packs to the same bytes") {
  std::mt19937 random(Catch::rngSeed());
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Buffer bytes = packed(elaborate());
    bytes.data()[random() % bytes.size()] = static_cast<std::byte>(random() >> (random() % 32));
    ByteReader reader(bytes.span());
    try {
      const Signature signature = unpack_signature(reader);
      REQUIRE(text_of(packed(signature).span()) == text_of(bytes.span().first(reader.offset())));
      REQUIRE_THAT(describe(signature), Contains(" -> "));
    } catch (const FormatError&) {
      ++refused;
    } catch (const LimitError&) {
      ++refused;
    }
  }
  CHECK(refused > 2500);
}

}  // namespace kernelcast::testing
