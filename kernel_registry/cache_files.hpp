// The files in a cache folder: their names, the format of an entry, and who may have written them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/stat.h>

#include "support/bytes.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace kernelcast {

namespace cache_ending {
constexpr const char* native = ".native";
constexpr const char* memo = ".memo";
constexpr const char* draft = ".tmp";
constexpr const char* lock = ".lock";
/// After the name of native code that was removed for its damage, until it is compiled again.
constexpr const char* damaged = ".damaged";
/// After the ID of a kernel that has had native code here. It spares new kernels a search.
constexpr const char* seen = ".seen";
}  // namespace cache_ending

enum class CacheFileKind : std::uint8_t {
  entry,      ///< At least 16 hex digits, maybe with dashes, then an entry's ending.
  transient,  ///< An entry's name, then more: a draft, a lock or a note of damage.
  seen,
  foreign,
};

CacheFileKind kind_of_cache_file(std::string_view name);

/// Its message says what is wrong, such as "its checksum is wrong".
class DamagedEntry : public Error {
 public:
  DamagedEntry(const std::string& problem, ino_t file) : Error(problem), inode(file) {}

  ino_t inode;
};

/// A folder that only this user or root can write to. Files are reached through the descriptor that
/// was checked, so nobody can swap the folder. Failures throw an Error that names the path.
class CacheFiles {
 public:
  /// Empty if the folder doesn't exist.
  static std::optional<CacheFiles> open(const std::filesystem::path& path);
  /// Makes it, with mode 0700, if it doesn't exist.
  static CacheFiles make(const std::filesystem::path& path);

  [[nodiscard]] std::string path_of(const std::string& name) const { return path_ / name; }
  [[nodiscard]] std::vector<std::string> names(std::string_view prefix = {}) const;
  [[nodiscard]] std::optional<struct stat> status_of(const std::string& name) const;
  /// Whether the folder itself has been removed since it was opened.
  [[nodiscard]] bool gone() const;

  /// Empty, with `errno` set, if that fails. Follows no link, and creates with mode 0600.
  [[nodiscard]] Descriptor open_file(const std::string& name, int flags) const;
  /// Whether the file is gone now; if not, `errno` says why.
  bool remove(const std::string& name) const;
  /// Makes an empty file, if it can.
  void mark(const std::string& name) const;

  /// An entry's content, or nothing if there is none. With a `key`, this counts as a use of the
  /// entry, which must have that key. Throws DamagedEntry.
  [[nodiscard]] std::optional<Bytes> read(const std::string& name,
                                          const Digest* key = nullptr) const;
  /// Others see the whole entry or none.
  void write(const std::string& name, const Digest& key, ByteSpan content) const;

  /// Throws a FormatError that says what is wrong with the file.
  using Parse = std::function<void(Descriptor file, std::uint64_t size_bytes)>;
  /// Like `read`, for an entry of any format. False if there is none.
  [[nodiscard]] bool read_with(const std::string& name, bool is_use, const Parse& parse) const;
  /// Like `write`, for an entry of any format.
  void write_parts(const std::string& name, std::initializer_list<ByteSpan> parts) const;

  /// Removes an entry that `read` refused. False if another process has dealt with it.
  bool discard(const std::string& name, const DamagedEntry& damage) const;

  /// The size of the entry that would hold this much.
  static std::uint64_t entry_bytes(std::uint64_t content_bytes);

 private:
  CacheFiles(std::filesystem::path path, Descriptor folder)
      : path_(std::move(path)), folder_(std::move(folder)) {}

  std::filesystem::path path_;
  Descriptor folder_;
};

}  // namespace kernelcast
