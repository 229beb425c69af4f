#include "support/files.hpp"

#include <cerrno>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/hash.hpp"

namespace kernelcast {
namespace {

std::filesystem::path temporary_root() {
  std::error_code error;
  auto path = std::filesystem::temp_directory_path(error);
  return error ? "/tmp" : std::filesystem::absolute(path);
}

void write_and_rename(const std::filesystem::path& path, ByteSpan bytes, mode_t mode, bool sync) {
  const auto draft = path.parent_path() / fmt::format(".{:016x}.tmp", random_u64());
  Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw_errno(fmt::format("can't write {}", path.string()));
  try {
    write_all(file.get(), bytes, path.string());
    // A network file system may report a full disk only at close.
    if ((sync && ::fsync(file.get()) != 0) || ::close(file.release()) != 0 ||
        ::rename(draft.c_str(), path.c_str()) != 0) {
      throw_errno(fmt::format("can't write {}", path.string()));
    }
  } catch (const Error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

}  // namespace

void Descriptor::reset(int fd) noexcept {
  if (fd_ >= 0) ::close(fd_);
  fd_ = fd;
}

void write_all(int fd, ByteSpan bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw_errno(fmt::format("can't write {}", name));
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void replace_file(const std::filesystem::path& path, ByteSpan bytes, mode_t mode) {
  write_and_rename(path, bytes, mode, false);
}

void replace_file_durably(const std::filesystem::path& path, ByteSpan bytes, mode_t mode) {
  write_and_rename(path, bytes, mode, true);
  sync_folder(path.parent_path());
}

void sync_folder(const std::filesystem::path& path) {
  const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems can't sync a folder, and say so with EINVAL.
  if (!folder || (::fsync(folder.get()) != 0 && errno != EINVAL)) {
    throw_errno(fmt::format("can't write {}", path.string()));
  }
}

Descriptor memory_file(const std::string& label) {
  Descriptor file(::memfd_create(label.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file) throw_errno(fmt::format("can't create shared memory for {}", label));
  return file;
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(temporary_root()) {}

TemporaryFolder::TemporaryFolder(const std::filesystem::path& parent) {
  std::string pattern = parent / "kernelcast-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw_errno(fmt::format("can't create a folder in {}", parent.string()));
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace kernelcast
