// Copies of every size and alignment.
#include "support/bulk_copy.hpp"

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

TEST_CASE("A bulk copy writes all of its bytes and no others") {
  const std::size_t size = GENERATE(0, 100, 32 << 20, (32 << 20) + 77);
  const std::size_t offset = GENERATE(64, 3);
  Buffer from;
  from.reserve(size + 1024);
  while (from.size() <= size)
    from.append(bytes_of(std::string(250, '.') + std::to_string(from.size())));
  const ByteSpan part = from.span().subspan(1, size);
  std::string to(offset + size + 1, '-');
  const auto copy = GENERATE(&copy_bulk, &copy_on_two_cores);
  copy(reinterpret_cast<std::byte*>(to.data()) + offset, part);
  CHECK((to == std::string(offset, '-').append(text_of(part)) + '-'));
}

}  // namespace
}  // namespace kernelcast
