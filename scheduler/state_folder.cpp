#include "scheduler/state_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "support/failure.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::scheduler {
namespace {

namespace fs = std::filesystem;

constexpr int keys_version = 1;
constexpr const char* socket_folder = "ipc";
constexpr const char* socket_name = "scheduler";

void make_private_folder(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_errno(fmt::format("can't create the folder {}", path.string()));
  }
}

}  // namespace

StateFolder::StateFolder(const fs::path& path) : path_((fs::absolute(path) / "").parent_path()) {
  make_private_folder(path_);
  lock();
  // Scripts wait for this file, and must not find the last run's.
  fs::remove(path_ / "cluster.json");
  fs::remove_all(path_ / socket_folder / socket_name);
  load_keys();
}

StateFolder::~StateFolder() {
  std::error_code ignored;
  fs::remove(path_ / socket_folder / socket_name, ignored);
  fs::remove(path_ / socket_folder, ignored);
}

void StateFolder::lock() {
  const fs::path path = path_ / "lock";
  lock_.reset(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock_) throw_errno(fmt::format("can't write {}", path.string()));
  // Any other failure means a file system without locks, which must not keep a cluster down.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw ArgumentError(fmt::format(
        "another scheduler is using {}: stop it, or give another --state-dir", path_.string()));
  }
}

void StateFolder::load_keys() {
  const fs::path path = path_ / "keys.json";
  if (!fs::exists(path)) {
    const nlohmann::ordered_json json{
        {"version", keys_version},
        {"scheduler_secret_key", wire::KeyPair::generate().secret_key},
        {"member_secret_key", wire::KeyPair::generate().secret_key}};
    replace_file(path, bytes_of(json.dump(2) + "\n"), 0600);
  }
  const auto json = nlohmann::json::parse(text_of(read_file(path).span()), nullptr, false);
  const auto secret = [&](const char* name) {
    if (!json.contains("version") || json["version"] != keys_version || !json.contains(name) ||
        !json[name].is_string() || !wire::is_key(json[name])) {
      throw ArgumentError(fmt::format(
          "{} is damaged or from a later release: remove it to get new keys", path.string()));
    }
    return wire::KeyPair::from_secret(json[name]);
  };
  scheduler_keys_ = secret("scheduler_secret_key");
  member_keys_ = secret("member_secret_key");
}

fs::path StateFolder::make_socket_path() {
  const fs::path folder = path_ / socket_folder;
  if ((folder / socket_name).native().size() >= sizeof(sockaddr_un::sun_path)) {
    return short_folder_.emplace("/tmp").path() / socket_name;
  }
  // Made anew, so that it is certain to be this user's own.
  std::error_code ignored;
  fs::remove(folder, ignored);
  if (::mkdir(folder.c_str(), 0700) != 0) {
    throw_errno(fmt::format("can't create the folder {}", folder.string()));
  }
  return folder / socket_name;
}

fs::path StateFolder::write_cluster_file(std::vector<std::string> addresses) const {
  fs::path path = path_ / "cluster.json";
  wire::write_cluster_file(path, {std::move(addresses), scheduler_keys_.public_key, member_keys_});
  return path;
}

}  // namespace kernelcast::scheduler
