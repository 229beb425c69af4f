#include "harness/network.hpp"

namespace kernelcast::testing {
namespace {

std::vector<std::string> on_host(const std::string& host, std::vector<std::string> environment) {
  environment.push_back("KERNELCAST_HOST_ID=" + host);
  return environment;
}

std::vector<std::string> with_cache(const std::filesystem::path& cache,
                                    std::vector<std::string> environment) {
  environment.push_back("KERNELCAST_CACHE_DIR=" + cache.string());
  return environment;
}

}  // namespace

Network::Network(std::vector<std::string> scheduler_environment)
    : cluster_(Transport::tcp,
               on_host("scheduler", with_cache(cache(), std::move(scheduler_environment)))) {}

Meter& Network::add_link() {
  const std::string name = "link-" + std::to_string(links_.size()) + ".json";
  return links_.emplace_back(cluster_.file(), cluster_.folder() / name);
}

Network::Worker Network::add_worker(Member member) {
  Meter& link = add_link();
  member.flags.insert(member.flags.end(), {"--cluster", link.file()});
  const std::string& host = member.host.empty() ? member.name : member.host;
  return {cluster_.add_worker(member.name, member.slots, std::move(member.flags),
                              on_host(host, std::move(member.environment))),
          link};
}

}  // namespace kernelcast::testing
