// Descriptors, whole files and temporary folders. Failures throw an Error that names the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sys/types.h>

#include "support/bytes.hpp"

namespace kernelcast {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1) noexcept;

 private:
  int fd_ = -1;
};

/// Reads to the end; `name` is for error messages.
Buffer read_all(int fd, std::string_view name);
void write_all(int fd, ByteSpan bytes, std::string_view name);

Buffer read_file(const std::filesystem::path& path);

/// Readers see the old file or the whole new one, never a part. The umask applies to `mode`.
void replace_file(const std::filesystem::path& path, ByteSpan bytes, mode_t mode = 0666);

/// Likewise, and returns only once the new file would survive a power cut.
void replace_file_durably(const std::filesystem::path& path, ByteSpan bytes, mode_t mode);
/// Returns once the folder's list of names is on disk.
void sync_folder(const std::filesystem::path& path);

/// A file with no name that lives in memory until its last descriptor and mapping are gone.
Descriptor memory_file(const std::string& label);

/// A new folder of mode 0700 under the system's temporary folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  explicit TemporaryFolder(const std::filesystem::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace kernelcast
