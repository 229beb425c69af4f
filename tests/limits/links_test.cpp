// Linked values that hold no bytes, and so can claim any extents.
#include <array>

#include <catch2/catch.hpp>

#include "kernel_registry/linked_call.hpp"
#include "kernel_registry/unlinked.hpp"

namespace kernelcast {
namespace {

constexpr std::int64_t huge = std::int64_t{1} << 40;

/// The length of the first axis of the argument that an empty array of int16 becomes.
std::int64_t linked_length(const Type& wanted, const std::vector<std::int64_t>& extents) {
  const Type given = Type::of(Kind::int16, static_cast<std::uint32_t>(extents.size()));
  Buffer value;
  reserve_value(value, 0, given, extents.data());
  const std::array<Port, 1> inputs{{{"x", wanted}}};
  const std::array<LinkedArgument, 1> links{{{Link{{&given, 1}}}}};
  Buffer arguments;
  pack_linked(arguments, inputs, links, 0);
  return *Unlinked(inputs, arguments.span(), std::array{value.span()}, 0).values[0].extents;
}

TEST_CASE("an empty array of countless rows does not become a list") {
  const Type list = Type::list_of(Type::of(Kind::int32, 1));
  CHECK(linked_length(list, {3, 0}) == 32);
  CHECK_THROWS_AS(linked_length(list, {huge, 0}), LimitError);
}

TEST_CASE("an empty array converts whatever its other extents multiply to") {
  CHECK(linked_length(Type::of(Kind::int32, 3), {0, huge, huge}) == 0);
}

}  // namespace
}  // namespace kernelcast
