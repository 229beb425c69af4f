// How a kernel's mean run time follows its calls.
#include "support/mean_time.hpp"

#include <catch2/catch.hpp>

using kernelcast::MeanTime;

TEST_CASE("one long call among many short ones hardly counts, but two in a row do") {
  MeanTime time;
  CHECK_FALSE(time.known());
  time.add(0.02F, 2000);
  time.add(0.1F);
  CHECK(time.seconds() < 1e-4);
  time.add(1e-5F);
  time.add(0.002F);
  CHECK(time.seconds() < 1e-4);
  time.add(0.002F);
  CHECK(time.seconds() == Approx(0.002));
  for (int call = 0; call < 10'000; ++call) time.add(1e-5F);
  CHECK(time.seconds() == Approx(1e-5).epsilon(0.05));
}
