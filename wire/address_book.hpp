// Where a lost scheduler may be found, looked up without ever making the caller wait.
#pragma once

#include <filesystem>
#include <memory>

#include "wire/cluster_file.hpp"

namespace kernelcast::wire {

/// A head node that is down often takes the name server and the file server with it, so names and
/// the cluster file are read on a thread that nobody waits for.
class AddressBook {
 public:
  /// Resolves `cluster`'s names before it returns. `file` is where that came from.
  AddressBook(const ClusterFile& cluster, std::filesystem::path file);

  /// Reads the file again, if it is there and has the same keys, and resolves the names again.
  void refresh();
  /// As last found. Its addresses are numeric.
  [[nodiscard]] ClusterFile current() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace kernelcast::wire
