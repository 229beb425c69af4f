// `kernelcast cache`: shows, verifies and prunes this host's cache.
#include <algorithm>
#include <iterator>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/json_list.hpp"
#include "cli/json_writer.hpp"
#include "cli/output.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_inventory.hpp"
#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/native_cache.hpp"
#include "store/memo_file.hpp"

namespace kernelcast::cli {
namespace {

namespace fs = std::filesystem;

std::string entries_in_words(std::size_t count) {
  return fmt::format("{} {}", count, count == 1 ? "entry" : "entries");
}

std::string json_of_entry(const ListedEntry& entry) {
  std::string json =
      fmt::format(R"({{"file": {}, "kind": {}, "size_bytes": {}, "used_s": {})",
                  json_string(entry.name), json_string(entry.kind), entry.size_bytes, entry.used_s);
  if (const auto& native = entry.native) {
    json += fmt::format(
        R"(, "kernel": "{}", "cpu": {}, "compiled_s": {}, "reason": {}, "for_this_host": {})",
        native->id.hex(), json_string(native->cpu), native->compiled_s, json_string(native->reason),
        native->for_this_host);
  }
  return json + "}";
}

std::string table_of(const std::vector<ListedEntry>& entries) {
  constexpr std::size_t id_digits = 16;
  std::string table;
  const auto add_row = [&](const auto&... cells) {
    table += fmt::format("{:<7}  {:<16}  {:>7}  {:<19}  {}\n", cells...);
  };
  add_row("KIND", "KERNEL", "SIZE", "LAST USED", "CPU");
  for (const ListedEntry& entry : entries) {
    const auto& native = entry.native;
    std::string cpu = entry.kind == "native" ? "(damaged)" : "-";
    if (native) cpu = printable(native->cpu) + (native->for_this_host ? "" : " (not usable here)");
    add_row(entry.kind, native ? native->id.hex().substr(0, id_digits) : "-",
            describe_size(entry.size_bytes), local_time(entry.used_s), cpu);
  }
  return table;
}

/// One of the two folders, each of which has its own limit.
struct Listing {
  Listing(const fs::path& folder, const SizeSetting& limit)
      : limit_bytes(limit.bytes()), entries(list_cache(folder)) {
    for (const ListedEntry& entry : entries) size_bytes += entry.size_bytes;
  }

  [[nodiscard]] std::string summary() const {
    return fmt::format("{} of {}, in {}", describe_size(size_bytes), describe_size(limit_bytes),
                       entries_in_words(entries.size()));
  }

  [[nodiscard]] std::string json_members() const {
    return fmt::format(R"("size_bytes": {}, "limit_bytes": {}, "entries": {})", size_bytes,
                       limit_bytes, json_list(entries, json_of_entry));
  }

  std::uint64_t limit_bytes;
  std::vector<ListedEntry> entries;
  std::uint64_t size_bytes = 0;
};

Exit show(const fs::path& folder, bool json) {
  const Listing code(folder, cache_size);
  const Listing memo(store::memo_folder(folder), store::memo_size);
  if (json) {
    print(fmt::format(R"({{"folder": {}, {}, "memo": {{{}}}}})"
                      "\n",
                      json_string(folder.string()), code.json_members(), memo.json_members()));
    return Exit::done;
  }
  std::vector<ListedEntry> entries;
  std::ranges::merge(code.entries, memo.entries, std::back_inserter(entries), std::greater(),
                     &ListedEntry::used_s, &ListedEntry::used_s);
  print(fmt::format("Folder: {}\nSize: {}\n{}{}", printable(folder.string()), code.summary(),
                    memo.entries.empty() ? "" : "Memoized results: " + memo.summary() + "\n",
                    entries.empty() ? "" : "\n" + table_of(entries)));
  return Exit::done;
}

Verification verify_both(const fs::path& folder) {
  Verification found = verify_cache(folder);
  Verification memo = verify_cache(store::memo_folder(folder),
                                   [](const CacheFiles& files, const std::string& name) {
                                     store::read_memo(files, name, false);
                                   });
  found.checked += memo.checked;
  for (Verification::Damage& damage : memo.damaged) {
    damage.name = store::memo_folder({}) / damage.name;
    found.damaged.push_back(std::move(damage));
  }
  return found;
}

Exit verify(const fs::path& folder, bool json) {
  const Verification found = verify_both(folder);
  std::vector<std::string> parts;
  parts.reserve(found.damaged.size());
  for (const auto& [name, problem, removed] : found.damaged) {
    parts.push_back(json ? fmt::format(R"({{"file": {}, "problem": {}, "removed": {}}})",
                                       json_string(name), json_string(problem), removed)
                         : fmt::format("{} {}: {}\n", removed ? "Removed" : "Could not remove",
                                       name, printable(problem)));
  }
  print(json ? fmt::format(R"({{"folder": {}, "checked": {}, "damaged": [{}]}})"
                           "\n",
                           json_string(folder.string()), found.checked, fmt::join(parts, ", "))
             : fmt::format("{}Checked {} in {}: {} damaged\n", fmt::join(parts, ""),
                           entries_in_words(found.checked), printable(folder.string()),
                           found.damaged.size()));
  return found.damaged.empty() ? Exit::done : Exit::failed;
}

Pruned prune_both(const fs::path& folder, const std::optional<std::string>& max_size) {
  const auto limit_of = [&](const SizeSetting& setting) {
    return max_size ? parse_size(*max_size, "--max-size") : setting.bytes();
  };
  Pruned all;
  for (const auto& [path, limit_bytes] :
       {std::pair(folder, limit_of(cache_size)),
        std::pair(store::memo_folder(folder), limit_of(store::memo_size))}) {
    const auto files = CacheFiles::open(path);
    if (!files) continue;
    const Pruned part = prune_cache(*files, limit_bytes);
    all = {all.removed + part.removed, all.freed_bytes + part.freed_bytes, all.kept + part.kept,
           all.kept_bytes + part.kept_bytes, all.trouble.empty() ? part.trouble : all.trouble};
  }
  return all;
}

Exit prune(const fs::path& folder, const std::optional<std::string>& max_size, bool json) {
  const Pruned pruned = prune_both(folder, max_size);
  print(json ? fmt::format(R"({{"folder": {}, "removed": {}, "freed_bytes": {}, "kept": {}, )"
                           R"("size_bytes": {}}})"
                           "\n",
                           json_string(folder.string()), pruned.removed, pruned.freed_bytes,
                           pruned.kept, pruned.kept_bytes)
             : fmt::format("Removed {} ({}) from {}, and kept {} ({})\n",
                           entries_in_words(pruned.removed), describe_size(pruned.freed_bytes),
                           printable(folder.string()), pruned.kept,
                           describe_size(pruned.kept_bytes)));
  if (pruned.trouble.empty()) return Exit::done;
  say(pruned.trouble);
  return Exit::failed;
}

}  // namespace

Exit cache_command(const Request& request) {
  if (request.cache_dir == "") throw ArgumentError("--cache-dir is empty; name a folder");
  const fs::path folder =
      fs::absolute(request.cache_dir ? fs::path(*request.cache_dir) : default_cache_dir());
  if (request.action == "prune") return prune(folder, request.max_size, request.json);
  if (request.max_size) throw ArgumentError("--max-size goes with `kernelcast cache prune`");
  if (request.action == "verify") return verify(folder, request.json);
  if (request.action.empty() || request.action == "show") return show(folder, request.json);
  throw ArgumentError(fmt::format("the cache has no action {}; choose show, verify or prune",
                                  in_quotes(request.action)));
}

}  // namespace kernelcast::cli
