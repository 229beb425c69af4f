// An entry is the magic, the format's version (uint32), the key, the content's checksum (uint64),
// then the content.
#include "kernel_registry/cache_folder.hpp"

#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/log.hpp"

namespace kernelcast {
namespace {

constexpr std::string_view magic = "kernelcast cache";
constexpr std::uint32_t format_version = 1;

bool others_can_write(const struct stat& status) {
  const bool trusted_owner = status.st_uid == ::geteuid() || status.st_uid == 0;
  return !trusted_owner || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

void make_private_folders(const std::filesystem::path& path) {
  const auto made = [&] { return ::mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST; };
  if (made()) return;
  if (errno == ENOENT && path.has_relative_path()) {
    make_private_folders(path.parent_path());
    if (made()) return;
  }
  throw_errno(fmt::format("can't create {}", path.string()));
}

/// Throws an Error that says what is wrong with the entry.
Bytes read_entry(const Descriptor& file, const Digest& key) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) throw Error("it is no file");
  if (others_can_write(status)) throw Error("other users can write to it");
  const Bytes entry(read_all(file.get(), "it"));
  ByteReader reader(entry.span());
  if (text_of(reader.take(magic.size())) != magic) throw Error("it is no cache entry");
  if (reader.get<std::uint32_t>() != format_version) throw Error("its format is unknown");
  if (reader.get<Digest>() != key) throw Error("it has another entry's key");
  const auto checksum = reader.get<std::uint64_t>();
  const ByteSpan content = reader.take(reader.remaining());
  if (checksum_of(content) != checksum) throw Error("its checksum is wrong");
  return entry.slice(content);
}

}  // namespace

// Entries are opened relative to the descriptor that was checked, so nobody can swap the folder.
Descriptor CacheFolder::open() const {
  Descriptor folder(::open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder && errno == ENOENT) return folder;
  struct stat status{};
  if (!folder || ::fstat(folder.get(), &status) != 0) {
    throw_errno(fmt::format("can't open {}", path_.string()));
  }
  if (others_can_write(status)) {
    throw Error(fmt::format("other users can write to {}, so it is not trusted to hold code",
                            path_.string()));
  }
  return folder;
}

std::optional<Bytes> CacheFolder::load(const std::string& name, const Digest& key) {
  try {
    const Descriptor folder = open();
    if (!folder) return std::nullopt;
    const Descriptor file(::openat(folder.get(), name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file && errno == ENOENT) return std::nullopt;
    if (!file) throw_errno(fmt::format("can't read {}", (path_ / name).string()));
    try {
      return read_entry(file, key);
    } catch (const Error& error) {
      const auto damage =
          fmt::format("the cache entry {} is damaged ({})", (path_ / name).string(), error.what());
      if (::unlinkat(folder.get(), name.c_str(), 0) == 0) {
        log::warning("{}, and will be made again", damage);
      } else if (errno != ENOENT) {
        throw_errno(damage + " and can't be removed");
      }
    }
  } catch (const Error& error) {
    warn_once(error.what());
  }
  return std::nullopt;
}

void CacheFolder::store(const std::string& name, const Digest& key, ByteSpan content) {
  Buffer entry(bytes_of(magic));
  entry.put(format_version);
  entry.put(key);
  entry.put(checksum_of(content));
  entry.append(content);
  try {
    if (!open()) make_private_folders(path_);
    replace_file(path_ / name, entry.span(), S_IRUSR | S_IWUSR);
  } catch (const Error& error) {
    warn_once(error.what());
  }
}

void CacheFolder::warn_once(std::string_view trouble) {
  if (warned_.exchange(true)) return;
  log::warning(
      "{}; kernels still run, but may be compiled again. To keep them, set KERNELCAST_CACHE_DIR to "
      "a folder that only you can write to",
      trouble);
}

}  // namespace kernelcast
