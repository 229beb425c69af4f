// The scheduler's folder: its lock, its keys, its socket and the cluster file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "wire/keys.hpp"

namespace kernelcast::scheduler {

class StateFolder {
 public:
  /// Creates the folder if need be, and holds it against other schedulers. The keys are made at
  /// first use and kept, so that copies of the cluster file outlast a restart.
  explicit StateFolder(const std::filesystem::path& path);
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder();

  [[nodiscard]] const wire::KeyPair& scheduler_keys() const { return scheduler_keys_; }
  [[nodiscard]] const wire::KeyPair& member_keys() const { return member_keys_; }

  /// A path short enough for a Unix socket, in a folder that only this user can enter.
  std::filesystem::path make_socket_path();

  /// Returns the file's path.
  std::filesystem::path write_cluster_file(std::vector<std::string> addresses) const;

 private:
  void lock();
  void load_keys();

  std::filesystem::path path_;
  Descriptor lock_;
  wire::KeyPair scheduler_keys_;
  wire::KeyPair member_keys_;
  std::optional<TemporaryFolder> short_folder_;
};

}  // namespace kernelcast::scheduler
