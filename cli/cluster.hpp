// Finds the cluster that a command is to use.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "cli/commands.hpp"
#include "client/session.hpp"

namespace kernelcast::cli {

/// From --cluster, else from KERNELCAST_CLUSTER.
std::optional<std::filesystem::path> cluster_file_of(const Request& request);

/// Throws a ClusterError if no cluster is named.
std::filesystem::path required_cluster_file(const Request& request);

/// Throws a ClusterError if no cluster is named, or it can't be reached.
std::unique_ptr<detail::Session> connect(const Request& request);

/// If no cluster is named, starts an embedded one and says so.
std::unique_ptr<detail::Session> connect_or_start(const Request& request);

}  // namespace kernelcast::cli
