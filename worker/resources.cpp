#include "worker/resources.hpp"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>

namespace kernelcast::worker {
namespace {

rlimit descriptor_limits() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

void volunteer_for_oom_killer() {
  // In thousandths of all memory. With the most, idle runners would die in place of any glutton.
  constexpr int handicap = 500;
  constexpr int most = 1000;
  constexpr const char* path = "/proc/self/oom_score_adj";
  if (int inherited = 0; std::ifstream(path) >> inherited) {
    std::ofstream(path) << std::min(inherited + handicap, most);
  }
}

std::uint64_t descriptor_limit() { return descriptor_limits().rlim_cur; }

void set_descriptor_limit(std::uint64_t count) {
  rlimit limit = descriptor_limits();
  limit.rlim_cur = std::min<rlim_t>(count, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace kernelcast::worker
