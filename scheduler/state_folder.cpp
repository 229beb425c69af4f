#include "scheduler/state_folder.hpp"

#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>

#include "support/bounded_read.hpp"
#include "support/failure.hpp"
#include "support/time.hpp"
#include "wire/limits.hpp"

namespace kernelcast::scheduler {
namespace {

namespace fs = std::filesystem;

constexpr int keys_version = 1;
/// A scheduler that has just been killed holds its lock until its memory is freed.
constexpr std::chrono::seconds lock_patience{1};

void make_private_folder(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_errno(fmt::format("can't create the folder {}", path.string()));
  }
}

}  // namespace

StateFolder::StateFolder(const fs::path& path, bool temporary)
    : path_((fs::absolute(path) / "").parent_path()) {
  make_private_folder(path_);
  lock();
  // Scripts wait for this file, and must not find the last run's.
  fs::remove(cluster_file());
  load_keys(temporary);
}

void StateFolder::lock() {
  const fs::path path = path_ / "lock";
  lock_.reset(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock_) throw_errno(fmt::format("can't write {}", path.string()));
  const Time deadline = Clock::now() + lock_patience;
  // Any other failure means a file system without locks, which must not keep a cluster down.
  while (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (Clock::now() > deadline) {
      throw ArgumentError(fmt::format(
          "another scheduler is using {}: stop it, or give another --state-dir", path_.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

void StateFolder::load_keys(bool temporary) {
  const fs::path path = path_ / "keys.json";
  if (!fs::exists(path)) {
    const nlohmann::ordered_json json{
        {"version", keys_version},
        {"scheduler_secret_key", wire::KeyPair::generate().secret_key},
        {"member_secret_key", wire::KeyPair::generate().secret_key}};
    // Peers that outlast a power cut here come back with these keys.
    const auto write = temporary ? replace_file : replace_file_durably;
    write(path, bytes_of(json.dump(2) + "\n"), 0600);
  }
  const auto json =
      nlohmann::json::parse(text_of(read_file_within(path, wire::mebibyte).span()), nullptr, false);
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

wire::ClusterFile StateFolder::write_cluster_file(std::vector<std::string> addresses) const {
  wire::ClusterFile cluster{std::move(addresses), scheduler_keys_.public_key, member_keys_};
  wire::write_cluster_file(cluster_file(), cluster);
  return cluster;
}

}  // namespace kernelcast::scheduler
