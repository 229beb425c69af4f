// Chooses where a worker serves its large values to other hosts.
#pragma once

#include <optional>
#include <string>

#include "wire/address.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::worker {

/// `given` is the text of `--listen`, or empty. The default is a free port on the local address by
/// which this host reaches the scheduler, and so never a wildcard. Throws an ArgumentError.
std::optional<wire::TcpAddress> choose_data_port(const std::string& given,
                                                 const wire::ClusterFile& cluster);

}  // namespace kernelcast::worker
