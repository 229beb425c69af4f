#include "client/session.hpp"

#include <cstdlib>

#include "client/embedded_cluster.hpp"
#include "kernel_registry/native_cache.hpp"

namespace kernelcast::detail {

std::optional<std::filesystem::path> cluster_from_environment() {
  const char* path = std::getenv("KERNELCAST_CLUSTER");
  if (path == nullptr || *path == '\0') return std::nullopt;
  return path;
}

std::unique_ptr<Session> Session::connect(const std::filesystem::path& cluster_file, Waiter waiter,
                                          const ConnectOptions& options) {
  return std::make_unique<Session>(nullptr,
                                   wire::Destination::read(cluster_file, options.reconnect_timeout),
                                   default_cache_dir(), waiter);
}

std::unique_ptr<Session> Session::embedded(const ClusterOptions& options, Waiter waiter) {
  auto cluster = std::make_unique<EmbeddedCluster>(options, waiter);
  const auto destination = wire::Destination::read(cluster->cluster_file(), std::nullopt);
  return std::make_unique<Session>(
      std::move(cluster), destination,
      options.cache_dir.empty() ? default_cache_dir() : options.cache_dir, waiter);
}

Session::Session(std::unique_ptr<EmbeddedCluster> cluster, const wire::Destination& destination,
                 const std::filesystem::path& cache_dir, Waiter waiter)
    : cluster_(std::move(cluster)),
      registry_(std::make_shared<Registry>(destination, absolute(cache_dir), waiter)) {}

Session::~Session() {
  if (origin_.forked()) std::ignore = cluster_.release();
  close();
}

void Session::close() {
  if (origin_.forked()) return;
  const std::scoped_lock lock(closing_);
  registry_->engine().close();
  registry_->definer().release_compiler();
  cluster_.reset();
}

std::shared_ptr<const RemoteKernel> Session::own(
    const std::shared_ptr<const RemoteKernel>& kernel) {
  return &kernel->registry() == registry_.get() ? kernel : registry_->add(kernel->definition());
}

std::uint64_t Session::slots() { return registry_->engine().slots(); }

Status Session::status() {
  return registry_->engine().ask<wire::StatusReply>(wire::StatusRequest{}).status;
}

wire::Explanation Session::explain(const KernelId& id) {
  return registry_->engine().ask<wire::Explanation>(wire::Explain{.id = id});
}

void Session::stop_cluster() { registry_->engine().stop_cluster(); }

}  // namespace kernelcast::detail
