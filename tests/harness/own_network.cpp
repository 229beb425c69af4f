#include "harness/own_network.hpp"

#include <cstdlib>

#include <catch2/catch.hpp>
#include <unistd.h>

#include "harness/processes.hpp"

namespace kernelcast::testing {
namespace {

constexpr const char* outer_variable = "KERNELCAST_TEST_OUTER_NETWORK";

bool has_own_network() {
  const char* outer = std::getenv(outer_variable);
  return outer != nullptr && outer != network_of(::getpid());
}

}  // namespace

std::string network_of(pid_t pid) { return std::filesystem::read_symlink(proc(pid) / "ns/net"); }

bool delegated_to_own_network() {
  if (has_own_network()) return false;
  const Finished inner = run({"unshare",
                              {"--map-root-user", "--net", "setpriv", "--pdeathsig", "KILL",
                               std::filesystem::read_symlink("/proc/self/exe"),
                               Catch::getResultCapture().getCurrentTestName(), "--rng-seed",
                               std::to_string(Catch::rngSeed())},
                              {std::string(outer_variable) + "=" + network_of(::getpid())}});
  INFO(inner.out << inner.err);
  CHECK(inner.status.ok());
  CHECK_THAT(inner.out, Catch::Contains("All tests passed"));
  return true;
}

void ip(const std::vector<std::string>& arguments, Launcher launcher) {
  if (!has_own_network()) throw Error("a test must not change its host's network");
  std::vector<std::string> words = std::move(launcher);
  words.emplace_back("ip");
  words.insert(words.end(), arguments.begin(), arguments.end());
  const Finished finished = run({words.front(), {words.begin() + 1, words.end()}});
  if (!finished.status.ok()) throw Error("ip failed: " + finished.err);
}

}  // namespace kernelcast::testing
