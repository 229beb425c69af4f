// Shows that the simulator can fail: each planted defect is caught by the check meant for it.
#include <catch2/catch.hpp>

#include "simulator/simulation.hpp"

namespace kernelcast::simulator {
namespace {

/// Whether some early seed, which passes without the defect, breaks that promise with it.
bool is_caught(Plant plant, Promise promise) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const auto broken = simulate({seed, plant}).broken;
    if (broken && broken->promise == promise) return !simulate({seed}).broken;
  }
  return false;
}

TEST_CASE("a definition that is uploaded or sent twice is caught") {
  CHECK(is_caught(Plant::repeated_upload, Promise::once));
  CHECK(is_caught(Plant::repeated_define, Promise::once));
}

TEST_CASE("a task that runs another kernel's code is caught") {
  CHECK(is_caught(Plant::wrong_kernel, Promise::never_stale));
}

TEST_CASE("a task that pays for another's crash is caught") {
  CHECK(is_caught(Plant::blamed_neighbour, Promise::contained));
  CHECK(is_caught(Plant::unearned_losses, Promise::contained));
}

TEST_CASE("a result that is delivered twice or altered is caught") {
  CHECK(is_caught(Plant::repeated_result, Promise::ends_once));
  CHECK(is_caught(Plant::altered_result, Promise::right_result));
}

TEST_CASE("a value that is given up although it could be made again is caught") {
  CHECK(is_caught(Plant::refused_redo, Promise::true_cause));
}

TEST_CASE("a client that goes beyond its window is caught") {
  CHECK(is_caught(Plant::inflated_window, Promise::bounded));
}

TEST_CASE("a future that never ends is caught") {
  CHECK(is_caught(Plant::dropped_result, Promise::finishes));
}

TEST_CASE("a value that is never freed, or a client that never resumes, is caught") {
  CHECK(is_caught(Plant::dropped_resumed, Promise::nothing_left));
  CHECK(is_caught(Plant::dropped_free, Promise::nothing_left));
}

TEST_CASE("a peer that breaks the protocol is caught") {
  CHECK(is_caught(Plant::dropped_offer, Promise::consistent));
}

}  // namespace
}  // namespace kernelcast::simulator
