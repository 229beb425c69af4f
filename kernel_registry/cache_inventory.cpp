#include "kernel_registry/cache_inventory.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/native_record.hpp"

namespace kernelcast {
namespace {

/// Looks at this host once for each CPU level.
class Describer {
 public:
  NativeEntry describe(const NativeRecord& record) {
    return {record.id, record.facts.front().shown, record.reason, record.compiled_s,
            is_for_this_host(record)};
  }

 private:
  bool is_for_this_host(const NativeRecord& record) {
    try {
      BuildFacts& host = hosts_[record.level];
      if (host.empty()) host = host_facts(record.level);
      const BuildFacts facts = with_libraries(host, Requirements::from_options(record.options));
      return key_of(record.id, facts) == key_of(record.id, record.facts);
    } catch (const Error&) {
      // This host lacks the level, a library or an option.
      return false;
    }
  }

  std::map<std::string, BuildFacts> hosts_;
};

std::vector<std::string> entry_names(const CacheFiles& files, std::string_view prefix = {}) {
  std::vector<std::string> names = files.names(prefix);
  std::erase_if(names, [](const std::string& name) {
    return kind_of_cache_file(name) != CacheFileKind::entry;
  });
  std::ranges::sort(names);
  return names;
}

std::optional<Verification::Damage> check(const CacheFiles& files, const std::string& name,
                                          const EntryCheck& read) {
  try {
    try {
      read(files, name);
      return std::nullopt;
    } catch (const DamagedEntry& damage) {
      files.discard(name, damage);
      return {{name, damage.what(), true}};
    }
  } catch (const LimitError&) {
    // The fault is this process's, not the entry's.
    throw;
  } catch (const Error& error) {
    return {{name, error.what(), files.remove(name)}};
  }
}

}  // namespace

std::vector<NativeEntry> native_entries(const std::filesystem::path& folder,
                                        std::string_view id_prefix) {
  std::vector<NativeEntry> entries;
  try {
    const auto files = CacheFiles::open(folder);
    if (!files) return {};
    Describer describer;
    for (const std::string& name : entry_names(*files, id_prefix)) {
      if (const auto record = NativeRecord::peek(*files, name)) {
        entries.push_back(describer.describe(*record));
      }
    }
  } catch (const Error&) {
    return {};
  }
  std::ranges::sort(entries, std::greater(), &NativeEntry::compiled_s);
  return entries;
}

std::vector<ListedEntry> list_cache(const std::filesystem::path& folder) {
  const auto files = CacheFiles::open(folder);
  if (!files) return {};
  std::vector<ListedEntry> entries;
  Describer describer;
  for (const std::string& name : entry_names(*files)) {
    const auto status = files->status_of(name);
    if (!status || !S_ISREG(status->st_mode)) continue;
    entries.push_back(
        {name, name.substr(name.rfind('.') + 1), size_on_disk(status->st_size), status->st_mtime});
    if (const auto record = NativeRecord::peek(*files, name)) {
      entries.back().native = describer.describe(*record);
    }
  }
  std::ranges::sort(entries, std::greater(), &ListedEntry::used_s);
  return entries;
}

Verification verify_cache(const std::filesystem::path& folder) {
  return verify_cache(folder, [](const CacheFiles& files, const std::string& name) {
    std::ignore = files.read(name);
  });
}

Verification verify_cache(const std::filesystem::path& folder, const EntryCheck& read) {
  const auto files = CacheFiles::open(folder);
  if (!files) return {};
  Verification verification;
  for (const std::string& name : entry_names(*files)) {
    ++verification.checked;
    if (auto damage = check(*files, name, read)) verification.damaged.push_back(std::move(*damage));
  }
  return verification;
}

}  // namespace kernelcast
