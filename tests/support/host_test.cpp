// What a process finds out about its share of the host.
#include "support/host.hpp"

#include <catch2/catch.hpp>

#include "harness/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE("the tightest memory limit among a control group and those above it counts") {
  const TemporaryFolder root;
  write_file(root.path() / "jobs/7/memory.max", "max\n");
  CHECK_FALSE(group_memory_bytes(root.path(), "/jobs/7"));
  write_file(root.path() / "jobs/memory.max", "2000\n");
  CHECK(group_memory_bytes(root.path(), "/jobs/7") == 2000);
  write_file(root.path() / "memory.limit_in_bytes", "1000\n");
  CHECK(group_memory_bytes(root.path(), "/jobs/7") == 1000);
}

TEST_CASE("the tightest CPU quota among a control group and those above it counts, rounded up") {
  const TemporaryFolder root;
  write_file(root.path() / "jobs/7/cpu.max", "max 100000\n");
  CHECK_FALSE(quota_cores(root.path(), "/jobs/7"));
  write_file(root.path() / "jobs/cpu.max", "250000 100000\n");
  CHECK(quota_cores(root.path(), "/jobs/7") == 3);
}
