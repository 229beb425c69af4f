// What a cache folder holds, for people to look at and to check. Safe beside running workers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/cache_files.hpp"
#include "kernel_registry/definition.hpp"

namespace kernelcast {

struct NativeEntry {
  KernelId id;
  std::string cpu;              ///< A level, or a CPU's name.
  std::string reason;           ///< Why it was compiled, as `NativeCode::reason`.
  std::int64_t compiled_s = 0;  ///< Since 1970.
  /// Whether a worker that started here now would load it, given the entry's CPU level if any.
  bool for_this_host = false;
};

/// The sound native code of the kernels whose IDs start with `id_prefix`, newest first. A folder
/// that is missing or unusable has none. Changes nothing.
std::vector<NativeEntry> native_entries(const std::filesystem::path& folder,
                                        std::string_view id_prefix = {});

struct ListedEntry {
  std::string name;
  std::string kind;  ///< The name's ending, without its dot.
  std::uint64_t size_bytes = 0;
  std::int64_t used_s = 0;            ///< Since 1970.
  std::optional<NativeEntry> native;  ///< For sound native code.
};

/// Entries of all kinds, most recently used first. Changes nothing. Throws an Error for a folder
/// that exists but is unusable.
std::vector<ListedEntry> list_cache(const std::filesystem::path& folder);

struct Verification {
  struct Damage {
    std::string name;
    std::string problem;
    bool removed = false;
  };

  std::size_t checked = 0;
  std::vector<Damage> damaged;
};

/// Checks every entry, and removes the damaged ones. Throws as `list_cache` does.
Verification verify_cache(const std::filesystem::path& folder);

/// Throws DamagedEntry.
using EntryCheck = std::function<void(const CacheFiles& files, const std::string& name)>;
/// Likewise, for a folder whose entries have another format.
Verification verify_cache(const std::filesystem::path& folder, const EntryCheck& read);

}  // namespace kernelcast
