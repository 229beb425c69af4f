// What a worker finds out about its host: its memory, and the address for its data port.
#include <catch2/catch.hpp>

#include "harness/programs.hpp"
#include "worker/data_port.hpp"
#include "worker/resources.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::worker;

TEST_CASE("the tightest memory limit among a control group and those above it counts") {
  const TemporaryFolder root;
  write_file(root.path() / "jobs/7/memory.max", "max\n");
  CHECK_FALSE(group_memory_bytes(root.path(), "/jobs/7"));
  write_file(root.path() / "jobs/memory.max", "2000\n");
  CHECK(group_memory_bytes(root.path(), "/jobs/7") == 2000);
  write_file(root.path() / "memory.limit_in_bytes", "1000\n");
  CHECK(group_memory_bytes(root.path(), "/jobs/7") == 1000);
}

TEST_CASE("the data port is on the address that reaches the scheduler unless it is chosen") {
  const wire::ClusterFile cluster{{"ipc:///nowhere", "tcp://127.0.0.1:7000"}};
  CHECK(choose_data_port("", cluster).value().url() == "tcp://127.0.0.1:0");
  CHECK(choose_data_port("127.0.0.2:7001", cluster).value().url() == "tcp://127.0.0.2:7001");
  CHECK_FALSE(choose_data_port("none", cluster));
  CHECK_THROWS_AS(choose_data_port("7001", cluster), ArgumentError);
}

TEST_CASE("a worker of a cluster without TCP has no data port") {
  CHECK_FALSE(choose_data_port("", {{"ipc:///nowhere"}}));
}
