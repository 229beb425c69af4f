// A private folder of checked entries, whose every failure is only a miss.
#pragma once

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "support/bytes.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace kernelcast {

/// Each entry is one file that holds its own key and a checksum. Entries may be code, so a folder
/// that other users can write to is not used. Trouble with the folder gives one warning in all.
/// Safe to use from many threads, and from many processes on one folder.
class CacheFolder {
 public:
  /// The folder is made, with mode 0700, when the first entry is stored.
  explicit CacheFolder(std::filesystem::path path) : path_(std::move(path)) {}

  /// What was stored as `name` with `key`. An entry that is anything else is removed, with a
  /// warning.
  std::optional<Bytes> load(const std::string& name, const Digest& key);

  /// Others see the whole entry or none.
  void store(const std::string& name, const Digest& key, ByteSpan content);

 private:
  /// Empty if it doesn't exist. Throws an Error if it can't be opened or trusted.
  [[nodiscard]] Descriptor open() const;
  void warn_once(std::string_view trouble);

  std::filesystem::path path_;
  std::atomic<bool> warned_ = false;
};

}  // namespace kernelcast
