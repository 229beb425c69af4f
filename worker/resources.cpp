#include "worker/resources.hpp"

#include <algorithm>

#include <sys/resource.h>

namespace kernelcast::worker {
namespace {

rlimit descriptor_limits() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

std::uint64_t descriptor_limit() { return descriptor_limits().rlim_cur; }

void set_descriptor_limit(std::uint64_t count) {
  rlimit limit = descriptor_limits();
  limit.rlim_cur = std::min<rlim_t>(count, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace kernelcast::worker
