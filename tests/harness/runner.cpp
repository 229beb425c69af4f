// The entry point of every test program.
#define CATCH_CONFIG_RUNNER
#include <cstdlib>

#include <catch2/catch.hpp>

#include "support/files.hpp"

int main(int argc, char** argv) {
  // No test may see the developer's cluster or cache, or leave anything in it.
  const kernelcast::TemporaryFolder cache;
  ::setenv("KERNELCAST_CACHE_DIR", cache.path().c_str(), 1);
  ::unsetenv("KERNELCAST_CLUSTER");
  ::unsetenv("KERNELCAST_CACHE_SIZE");
  ::unsetenv("KERNELCAST_RECONNECT_TIMEOUT");
  return Catch::Session().run(argc, argv);
}
