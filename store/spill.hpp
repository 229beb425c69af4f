// Writes blobs to files that have no name, and so end with the process.
#pragma once

#include <atomic>
#include <filesystem>
#include <memory>

#include "store/blob.hpp"

namespace kernelcast::store {

struct Bundle;

/// A value in a file that it shares with others, so as to need no descriptor of its own.
class Bundled {
 public:
  Bundled(std::shared_ptr<Bundle> bundle, std::uint64_t offset, std::uint64_t size_bytes)
      : bundle_(std::move(bundle)), offset_(offset), size_bytes_(size_bytes) {}
  Bundled(const Bundled&) = delete;
  Bundled& operator=(const Bundled&) = delete;
  /// Gives its room back.
  ~Bundled();

  /// A copy in memory. Throws a LimitError.
  [[nodiscard]] Blob read() const;

 private:
  std::shared_ptr<Bundle> bundle_;
  std::uint64_t offset_;
  std::uint64_t size_bytes_;
};

/// For one thread. What it has written is on the disk, and takes no memory. Failures throw an
/// Error.
class Spiller {
 public:
  /// The folder is made when it is first needed. A write fails soon after `stopping` is set.
  Spiller(std::filesystem::path folder, const std::atomic<bool>& stopping)
      : folder_(std::move(folder)), stopping_(&stopping) {}

  Blob write_alone(const Blob& blob);
  std::shared_ptr<const Bundled> write_bundled(const Blob& blob);

 private:
  [[nodiscard]] Descriptor new_file() const;
  void copy(const Blob& blob, int file, std::uint64_t offset) const;
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  const std::atomic<bool>* stopping_;
  std::weak_ptr<Bundle> bundle_;
};

}  // namespace kernelcast::store
