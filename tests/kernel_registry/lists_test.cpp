// Lists in signatures, and in calls within this process.
#include <catch2/catch.hpp>

#include "called_kernel.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "wire/list.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

Value list_of(const Type& item, const Values& items) {
  ListBuilder list(item);
  for (const Value& each : items) list.append(each.view());
  return list.finish();
}

Value words(std::initializer_list<std::string_view> texts) {
  Values items;
  for (const std::string_view text : texts) items.push_back(characters(text));
  return list_of(Type::string(), items);
}

CalledKernel with_containers(const std::string& code) {
  return CalledKernel::cpp("#include <kernelcast/kernelcast.hpp>\n" + code);
}

Signature repacked(const Signature& signature) {
  Buffer bytes;
  pack_signature(bytes, signature);
  ByteReader reader(bytes.span());
  return unpack_signature(reader);
}

TEST_CASE("a kernel writes a list with the very bytes that its caller would") {
  auto texts = with_containers(R"(
      std::vector<std::string> f(std::span<const std::string_view> a) { return {a.begin(), a.end()}; })");
  CHECK(texts.describe() == "(a: list of string) -> list of string");
  for (const Value& list : {words({}), words({""}), words({"seven c", "", "ž"})}) {
    CHECK(texts({list}).data == list.data);
  }

  auto wide = with_containers(R"(
      struct alignas(32) Wide { double x[4]; };
      auto f(std::vector<std::span<const Wide>> a) { return a; })");
  const Type item = wide.definition().signature.returned[0].item();
  const Value list = list_of(item, {many<double>({1, 2, 3, 4}, {1}), many<double>({}, {0})});
  CHECK(list.data.size() == 64);
  CHECK(wide({list}).data == list.data);
}

TEST_CASE("a damaged list is refused before the kernel reads it") {
  auto count = with_containers("long f(std::vector<std::string> a) { return a.size(); }");
  Value list = words({"a", "b"});
  Buffer damaged(list.data.span());
  damaged.put_at(damaged.size() - 16, std::int64_t{1} << 40);
  list.data = Bytes(std::move(damaged));
  CHECK_THROWS_WITH(count.call_once({list}), Contains("a packed list has impossible extents"));
}

TEST_CASE("a stored signature has lists only of strings and arrays, and never within others") {
  const Type matrices = Type::list_of(Type::of(Kind::int16, 2));
  CHECK(describe(repacked({.returned = {matrices}})) == "() -> list of int16[:,:]");
  const Type wrong =
      GENERATE_COPY(Type::list_of(Type::of(Kind::int16)), Type::list_of(matrices),
                    Type{matrices.element, 2}, Type::list_of(Type::of(Kind::text, 2)),
                    Type{{Kind::record, 8, 8, {{"a", 0, matrices.element, {8}}}}});
  CHECK_THROWS_AS(repacked({.returned = {wrong}}), FormatError);
}

}  // namespace
}  // namespace kernelcast::testing
