// How much is taken from a socket before its listener answers.
#include "wire/burst.hpp"

#include <catch2/catch.hpp>

using kernelcast::wire::Burst;

TEST_CASE("a burst ends after 64 frames or 128 KiB, unless it is endless") {
  const auto [frame_bytes, frames] =
      GENERATE(table<std::size_t, int>({{0, 64}, {100, 64}, {32 << 10, 4}, {1 << 20, 1}}));
  int taken = 0;
  Burst endless = Burst::endless();
  for (Burst burst; !burst.is_over(); ++taken) {
    burst.add(frame_bytes);
    endless.add(frame_bytes);
  }
  CHECK(taken == frames);
  CHECK_FALSE(endless.is_over());
}
