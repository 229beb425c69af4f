// An entry is the magic, the format's version (uint32), the key, a checksum (uint64) of its name,
// key and content, then the content.
#include "kernel_registry/cache_files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast {
namespace {

constexpr std::string_view magic = "kernelcast cache";
constexpr std::uint32_t format_version = 2;
/// An entry's time of change is its last use, and is renewed only if it is further off than this.
constexpr std::time_t use_precision_s = 1;

bool is_anothers(const struct stat& status) {
  return status.st_uid != ::geteuid() && status.st_uid != 0;
}

bool others_can_write(const struct stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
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

std::uint64_t checksum_of_entry(std::string_view name, const Digest& key, ByteSpan content) {
  return checksum_of(bytes_of(name)) ^ checksum_of(std::as_bytes(std::span(key.bytes))) ^
         checksum_of(content);
}

/// Throws a FormatError that says what is wrong.
Bytes content_of(const Bytes& entry, std::string_view name, const Digest* wanted) {
  if (entry.size() < CacheFiles::entry_bytes(0)) throw FormatError("it is cut short");
  ByteReader reader(entry.span());
  if (text_of(reader.take(magic.size())) != magic) throw FormatError("it is no cache entry");
  if (const auto version = reader.get<std::uint32_t>(); version != format_version) {
    throw FormatError(fmt::format("its format is {}, not {}", version, format_version));
  }
  const auto key = reader.get<Digest>();
  if (wanted != nullptr && key != *wanted) throw FormatError("it has another entry's key");
  const auto checksum = reader.get<std::uint64_t>();
  const ByteSpan content = reader.take(reader.remaining());
  if (checksum_of_entry(name, key, content) != checksum) throw FormatError("its checksum is wrong");
  return entry.slice(content);
}

}  // namespace

CacheFileKind kind_of_cache_file(std::string_view name) {
  constexpr std::size_t least_digits = 16;
  const std::size_t stem = name.find_first_not_of("0123456789abcdef-");
  if (stem < least_digits || stem == std::string_view::npos) return CacheFileKind::foreign;
  name.remove_prefix(stem);
  if (name == cache_ending::seen) return CacheFileKind::seen;
  for (const std::string_view ending :
       {cache_ending::native, cache_ending::memo, ".define", ".bind", ".history", ".python"}) {
    if (!name.starts_with(ending)) continue;
    name.remove_prefix(ending.size());
    if (name.empty()) return CacheFileKind::entry;
    if (name == cache_ending::damaged) return CacheFileKind::transient;
    // A draft or a lock has a number before its ending.
    name.remove_prefix(std::min(name.size(), name.find('.', 1)));
    if (name == cache_ending::draft || name == cache_ending::lock) return CacheFileKind::transient;
    break;
  }
  return CacheFileKind::foreign;
}

std::optional<CacheFiles> CacheFiles::open(const std::filesystem::path& path) {
  Descriptor folder(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder && errno == ENOENT) return std::nullopt;
  struct stat status{};
  if (!folder || ::fstat(folder.get(), &status) != 0) {
    throw_errno(fmt::format("can't open {}", path.string()));
  }
  if (is_anothers(status) || others_can_write(status)) {
    throw Error(fmt::format("{} {}, so it is not trusted to hold code",
                            is_anothers(status) ? "another user owns" : "other users can write to",
                            path.string()));
  }
  return CacheFiles(path, std::move(folder));
}

CacheFiles CacheFiles::make(const std::filesystem::path& path) {
  if (auto files = open(path)) return std::move(*files);
  make_private_folders(path);
  if (auto files = open(path)) return std::move(*files);
  throw_errno(fmt::format("can't open {}", path.string()));
}

std::vector<std::string> CacheFiles::names(std::string_view prefix) const {
  Descriptor listing = open_file(".", O_RDONLY | O_DIRECTORY);
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> stream(listing ? ::fdopendir(listing.get())
                                                             : nullptr);
  if (!stream && errno == ENOENT) return {};
  if (!stream) throw_errno(fmt::format("can't list {}", path_.string()));
  listing.release();
  std::vector<std::string> found;
  while (const dirent* file = ::readdir(stream.get())) {
    const std::string_view name = static_cast<const char*>(file->d_name);
    if (name.starts_with(prefix)) found.emplace_back(name);
  }
  return found;
}

std::optional<struct stat> CacheFiles::status_of(const std::string& name) const {
  struct stat status{};
  if (::fstatat(folder_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
  return status;
}

bool CacheFiles::gone() const {
  struct stat status{};
  return ::fstat(folder_.get(), &status) != 0 || status.st_nlink == 0;
}

Descriptor CacheFiles::open_file(const std::string& name, int flags) const {
  return Descriptor(::openat(folder_.get(), name.c_str(),
                             flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

bool CacheFiles::remove(const std::string& name) const {
  return ::unlinkat(folder_.get(), name.c_str(), 0) == 0 || errno == ENOENT;
}

void CacheFiles::mark(const std::string& name) const {
  const Descriptor file = open_file(name, O_WRONLY | O_CREAT | O_TRUNC);
}

std::optional<Bytes> CacheFiles::read(const std::string& name, const Digest* key) const {
  Bytes content;
  const auto parse = [&](Descriptor file, std::uint64_t /*size_bytes*/) {
    try {
      content = Bytes(read_all(file.get(), "it"));
    } catch (const Error& error) {
      throw FormatError(error.what());
    }
    content = content_of(content, name, key);
  };
  if (!read_with(name, key != nullptr, parse)) return std::nullopt;
  return content;
}

bool CacheFiles::read_with(const std::string& name, bool is_use, const Parse& parse) const {
  Descriptor file = open_file(name, O_RDONLY);
  // On NFS, a file that another host has just removed is "stale".
  if (!file && (errno == ENOENT || errno == ESTALE)) return false;
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw_errno(fmt::format("can't read {}", path_of(name)));
  }
  try {
    if (!S_ISREG(status.st_mode)) throw FormatError("it is no file");
    if (is_anothers(status)) throw FormatError("another user owns it");
    if (others_can_write(status)) throw FormatError("other users can write to it");
    if (is_use && std::abs(std::time(nullptr) - status.st_mtime) > use_precision_s) {
      ::futimens(file.get(), nullptr);
    }
    parse(std::move(file), static_cast<std::uint64_t>(status.st_size));
    return true;
  } catch (const FormatError& error) {
    throw DamagedEntry(error.what(), status.st_ino);
  }
}

void CacheFiles::write(const std::string& name, const Digest& key, ByteSpan content) const {
  Buffer header(bytes_of(magic));
  header.put(format_version);
  header.put(key);
  header.put(checksum_of_entry(name, key, content));
  write_parts(name, {header.span(), content});
}

void CacheFiles::write_parts(const std::string& name, std::initializer_list<ByteSpan> parts) const {
  const std::string path = path_of(name);
  const std::string draft = fmt::format("{}.{:016x}{}", name, random_u64(), cache_ending::draft);
  Descriptor file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!file) throw_errno(fmt::format("can't write {}", path));
  try {
    for (const ByteSpan part : parts) write_all(file.get(), part, path);
    // A network file system may report a full disk only at close.
    if (::close(file.release()) != 0 ||
        ::renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()) != 0) {
      throw_errno(fmt::format("can't write {}", path));
    }
  } catch (const Error&) {
    remove(draft);
    throw;
  }
}

bool CacheFiles::discard(const std::string& name, const DamagedEntry& damage) const {
  const auto status = status_of(name);
  if (!status || status->st_ino != damage.inode) return false;
  // First, since whoever finds the entry gone looks for this next.
  if (name.ends_with(cache_ending::native) && S_ISREG(status->st_mode)) {
    mark(name + cache_ending::damaged);
  }
  if (::unlinkat(folder_.get(), name.c_str(), 0) == 0) return true;
  if (errno == ENOENT) return false;
  throw_errno(fmt::format("the cache entry {} is damaged ({}) and can't be removed", path_of(name),
                          damage.what()));
}

std::uint64_t CacheFiles::entry_bytes(std::uint64_t content_bytes) {
  return magic.size() + sizeof format_version + sizeof(Digest) + sizeof(std::uint64_t) +
         content_bytes;
}

}  // namespace kernelcast
