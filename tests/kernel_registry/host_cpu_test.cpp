// Telling CPUs apart, and the levels that each can run.
#include "kernel_registry/host_cpu.hpp"

#include <sstream>

#include <catch2/catch.hpp>

#include <kernelcast/error.hpp>

namespace kernelcast {
namespace {

using Catch::Message;

const std::string v2_flags = "fpu cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3";

HostCpu x86(const std::string& flags, int model = 1, int megahertz = 2000) {
  std::istringstream cpuinfo(
      "processor\t: 0\nvendor_id\t: Acme\nmodel\t\t: " + std::to_string(model) +
      "\nmodel name\t: Acme Rocket\ncpu MHz\t\t: " + std::to_string(megahertz) +
      "\nflags\t\t: " + flags + "\npower management:\n\nprocessor\t: 1\n");
  return HostCpu::parse("x86_64", cpuinfo);
}

}  // namespace

TEST_CASE("A CPU's identity follows its model and features but not its clock") {
  const std::string identity = x86(v2_flags).identity("");
  CHECK(x86(v2_flags, 1, 3500).identity("") == identity);
  CHECK(x86(v2_flags, 2).identity("") != identity);
  CHECK(x86(v2_flags + " avx").identity("") != identity);
  CHECK(x86(v2_flags).name == "Acme Rocket");
}

TEST_CASE("Different CPUs have one identity at a level that both can run") {
  CHECK(x86(v2_flags).identity("x86-64-v2") == x86(v2_flags + " avx", 2).identity("x86-64-v2"));
  CHECK(x86(v2_flags).identity("x86-64-v2") != x86(v2_flags).identity("x86-64"));
}

TEST_CASE("A level that is unknown or beyond the CPU is refused with those that would do") {
  const HostCpu cpu = x86(v2_flags + " avx512bw avx512cd avx512dq avx512f avx512vl");
  const std::string advice =
      "; choose one of x86-64, x86-64-v2, or leave it out to use this host's own CPU";
  CHECK_THROWS_MATCHES(cpu.identity("x86-64-v4"), ArgumentError,
                       Message("the CPU level x86-64-v4 is beyond this host's CPU" + advice));
  CHECK_THROWS_MATCHES(cpu.identity("v2"), ArgumentError,
                       Message("the CPU level v2 is unknown" + advice));
}

TEST_CASE("Arm CPUs are told apart by their part and have no x86 levels") {
  const auto arm = [](const std::string& part) {
    std::istringstream cpuinfo("Features\t: fp asimd\nCPU part\t: " + part + "\n");
    return HostCpu::parse("aarch64", cpuinfo);
  };
  CHECK(arm("0xd0c").identity("") != arm("0xd40").identity(""));
  CHECK(arm("0xd0c").features.contains("asimd"));
  CHECK_THROWS_AS(arm("0xd0c").identity("x86-64"), ArgumentError);
}

TEST_CASE("This host's CPU is found and described") {
  const HostCpu cpu = HostCpu::detect();
  CHECK_FALSE(cpu.model.empty());
  CHECK_THAT(describe_host_cpu(), Catch::StartsWith(cpu.architecture));
}

}  // namespace kernelcast
