// What a worker finds out about its host: the address for its data port.
#include <catch2/catch.hpp>

#include <kernelcast/error.hpp>

#include "worker/data_port.hpp"

using namespace kernelcast;
using namespace kernelcast::worker;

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
