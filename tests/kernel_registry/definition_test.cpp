// Definitions as bytes, and as `.kernel` files.
#include "kernel_registry/definition.hpp"

#include <catch2/catch.hpp>

#include "support/files.hpp"

namespace kernelcast {
namespace {

using Catch::Contains;

DefinitionBody example_body() {
  return {.triple = "riscv64-unknown-linux-gnu",
          .llvm_version = "22.1.0",
          .cpp_library = "libstdc++.so.6",
          .abi_version = 7,
          .options = {{"b", "2"}, {"a", ""}},
          .signature = {.parameters = {{"x", Type::of(Kind::int32)}}, .returned = {Type::string()}},
          .bitcode = Bytes::copy_of(bytes_of("code"))};
}

Definition example(const std::string& name = "show") {
  const auto body = example_body();
  return unpack_definition({pack_body(body), pack_labels(name, body.signature, {"a.c:1: why"})});
}

TEST_CASE("A body survives packing") {
  const auto body = unpack_body(pack_body(example_body()));
  CHECK(body.triple == "riscv64-unknown-linux-gnu");
  CHECK(body.llvm_version == "22.1.0");
  CHECK(body.cpp_library == "libstdc++.so.6");
  CHECK(body.abi_version == 7);
  CHECK(body.options == example_body().options);
  CHECK(text_of(body.bitcode.span()) == "code");
}

TEST_CASE("Labels name a definition and are no part of its ID") {
  const auto named = example();
  CHECK(named.name == "show");
  CHECK(named.signature.parameters[0].name == "x");
  CHECK(named.texts == std::vector<std::string>{"a.c:1: why"});
  CHECK(example("other").id == named.id);

  const auto bare = unpack_definition({named.packed.body, {}});
  CHECK(bare.id == named.id);
  CHECK(bare.name == "kernel_" + named.id.hex().substr(0, 8));
  CHECK(bare.signature.parameters[0].name == "arg0");
}

TEST_CASE("A kernel file with any byte changed or cut off or added is refused") {
  Buffer file = encode_kernel_file(example());
  CHECK(decode_kernel_file(file.span()).name == "show");
  for (std::size_t place = 0; place < file.size(); ++place) {
    CAPTURE(place);
    CHECK_THROWS_AS(decode_kernel_file(file.span().first(place)), FormatError);
    Buffer changed(file.span());
    changed.data()[place] ^= std::byte{0x10};
    CHECK_THROWS_AS(decode_kernel_file(changed.span()), FormatError);
  }
  file.put('\n');
  CHECK_THROWS_WITH(decode_kernel_file(file.span()), Contains("damaged"));
  CHECK_THROWS_WITH(decode_kernel_file(bytes_of("int f();")), Contains("not a .kernel file"));
}

TEST_CASE("A newer format of file or body is refused with both formats named") {
  const auto both = Contains("has format 2, but this release reads format 1; upgrade");
  Buffer file = encode_kernel_file(example());
  file.put_at<std::uint32_t>(8, 2);
  CHECK_THROWS_WITH(decode_kernel_file(file.span()), both);
  Buffer body(pack_body(example_body()).span());
  body.put_at<std::uint32_t>(0, 2);
  CHECK_THROWS_WITH(unpack_body(Bytes::copy_of(body.span())), both);
}

TEST_CASE("A kernel file of format 1 opens and is written back unchanged") {
  const auto file = read_file(KERNELCAST_SOURCE_DIR "/tests/kernel_registry/format_1.kernel");
  const auto definition = decode_kernel_file(file.span());
  CHECK(definition.id.hex() == "3d2b4d5b82e12c0ca76f1bc055bd3798311bbda947defdaf6cc2bae28641e29c");
  CHECK(definition.name == "total");
  CHECK(describe(definition.signature) == "(x: float64[n]) -> float64");
  CHECK(definition.texts == std::vector<std::string>{"total.c:3: assert(n > 0)"});
  CHECK(pack_body(unpack_body(definition.packed.body)) == definition.packed.body);
  CHECK(text_of(encode_kernel_file(definition).span()) == text_of(file.span()));
}

}  // namespace
}  // namespace kernelcast
