// Reading how much memory is left.
#include "store/spare_memory.hpp"

#include <catch2/catch.hpp>

#include "harness/programs.hpp"

namespace kernelcast::testing {
namespace {

TEST_CASE("Spare memory is the least that the host and any control group above leave") {
  const TemporaryFolder root;
  const auto put = [&](const char* name, const char* text) {
    write_file(root.path() / name, text);
  };
  CHECK(store::spare_memory_bytes(root.path()) > std::uint64_t{1} << 50);
  put("proc/meminfo", "MemFree: 1 kB\nMemAvailable:   100 kB\nSwapFree: 2 kB\n");
  put("proc/self/cgroup", "1:cpu:/other\n0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK(store::spare_memory_bytes(root.path()) == 102 * 1024);
  put("sys/fs/cgroup/job/memory.max", "9000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 7000\nshmem 3000\n");
  CHECK(store::spare_memory_bytes(root.path()) == 5000 + 2048);
  put("sys/fs/cgroup/job/memory.swap.max", "0\n");
  CHECK(store::spare_memory_bytes(root.path()) == 5000);
}

}  // namespace
}  // namespace kernelcast::testing
