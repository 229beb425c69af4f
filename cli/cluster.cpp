#include "cli/cluster.hpp"

#include "cli/output.hpp"

namespace kernelcast::cli {

std::optional<std::filesystem::path> cluster_file_of(const Request& request) {
  if (request.cluster_file) return *request.cluster_file;
  return detail::cluster_from_environment();
}

std::filesystem::path required_cluster_file(const Request& request) {
  if (const auto file = cluster_file_of(request)) return *file;
  throw ClusterError(
      "no cluster is named; give the scheduler's cluster.json with --cluster FILE or in "
      "KERNELCAST_CLUSTER");
}

std::unique_ptr<detail::Session> connect(const Request& request) {
  return detail::Session::connect(required_cluster_file(request));
}

std::unique_ptr<detail::Session> connect_or_start(const Request& request) {
  if (cluster_file_of(request)) return connect(request);
  auto session = detail::Session::embedded({});
  say("started an embedded cluster on this host; --cluster or KERNELCAST_CLUSTER names another");
  return session;
}

}  // namespace kernelcast::cli
