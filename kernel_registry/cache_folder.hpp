// A private folder of checked entries, whose every failure is only a miss.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/bytes.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace kernelcast {

struct SizeSetting;

/// True once for each subject in the whole process, whose clients and workers may share a folder.
bool is_first_warning_about(const std::string& subject);

/// What the setting gives, or with one warning its default.
std::uint64_t limit_or_default(const SizeSetting& setting);

/// One spelling for each folder, which also stays right if the process changes its own.
std::filesystem::path anchored(const std::filesystem::path& path);

/// Each entry is one file that holds its own key and a checksum. Entries may be code, so a folder
/// that other users can write to is not used. Trouble with a folder gives one warning in the whole
/// process. Safe to use from many threads, and from many processes on one folder.
///
/// A name must be one that `kind_of_cache_file` takes for an entry's, or it is never pruned.
class CacheFolder {
 public:
  /// The folder is made, with mode 0700, when the first entry is stored.
  explicit CacheFolder(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// What was stored as `name` with `key`. An entry that is anything else is removed, with a
  /// warning.
  std::optional<Bytes> load(const std::string& name, const Digest& key);

  /// Others see the whole entry or none. The least recently used entries make room for it, within
  /// KERNELCAST_CACHE_SIZE. Returns why it could not be kept, or else nothing.
  std::string store(const std::string& name, const Digest& key, ByteSpan content);

  /// Warns, unless this process has already done so for this folder.
  void report(std::string_view trouble) const;
  /// Makes the folder, and reports it if it can't be trusted or written. Returns whether it can.
  [[nodiscard]] bool check() const;
  /// This process will give no warning for the folder, since another has.
  void mute() const;

 private:
  std::filesystem::path path_;
};

}  // namespace kernelcast
