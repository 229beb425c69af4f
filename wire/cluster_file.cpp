#include "wire/cluster_file.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/bounded_read.hpp"
#include "support/files.hpp"

namespace kernelcast::wire {
namespace {

constexpr int format_version = 1;
constexpr std::uint64_t max_file_bytes = 1 << 20;

ClusterFile parse(std::string_view text) {
  // The parser's own message quotes the text, and so could put a secret key in a log.
  const auto json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object()) throw FormatError("it is not a JSON object");
  const auto& found = json.at("version");
  if (!found.is_number_integer()) throw FormatError("its version is not a whole number");
  if (found != format_version) {
    throw FormatError(fmt::format("its format is version {}, and this release reads version {}",
                                  found.dump(), format_version));
  }
  ClusterFile cluster{json.at("addresses").get<std::vector<std::string>>(),
                      json.at("scheduler_public_key").get<std::string>(),
                      KeyPair::from_secret(json.at("member_secret_key").get<std::string>())};
  if (cluster.addresses.empty()) throw FormatError("it lists no addresses");
  if (!is_key(cluster.scheduler_public_key)) throw FormatError("scheduler_public_key is damaged");
  return cluster;
}

[[noreturn]] void throw_unusable(const std::filesystem::path& path, const std::exception& cause) {
  throw ClusterError(
      fmt::format("can't use {} as a cluster file: {}. Use the cluster.json that "
                  "kernelcast-scheduler writes in "
                  "its --state-dir",
                  path.string(), cause.what()));
}

}  // namespace

ClusterFile read_cluster_file(const std::filesystem::path& path) {
  try {
    return parse(text_of(read_file_within(path, max_file_bytes).span()));
  } catch (const Error& error) {
    throw_unusable(path, error);
  } catch (const nlohmann::json::exception& error) {
    throw_unusable(path, error);
  }
}

void write_cluster_file(const std::filesystem::path& path, const ClusterFile& cluster) {
  const nlohmann::ordered_json json{{"version", format_version},
                                    {"addresses", cluster.addresses},
                                    {"scheduler_public_key", cluster.scheduler_public_key},
                                    {"member_secret_key", cluster.member_keys.secret_key}};
  replace_file(path, bytes_of(json.dump(2) + "\n"), 0600);
}

}  // namespace kernelcast::wire
