#include "store/memo.hpp"

#include "kernel_registry/cache_folder.hpp"
#include "store/memo_file.hpp"
#include "support/log.hpp"

namespace kernelcast::store {

Digest memo_key(const Digest& kernel, const Digest& libraries, ByteSpan call) {
  Buffer all;
  all.put(kernel);
  all.put(libraries);
  all.append(call);
  return digest_of(all.span());
}

struct MemoStore::State {
  void report(const Error& error) const {
    if (!is_first_warning_about(folder)) return;
    log::warning(
        "{}; memoized calls still run, but may run again. To keep their results, set "
        "KERNELCAST_CACHE_DIR to a folder that has room and that only you can write to",
        error.what());
  }

  /// Whoever can write to the cache's folder could put another in this one's place.
  void check_parent() const { std::ignore = CacheFiles::open(folder.parent_path()); }

  std::filesystem::path folder;
};

MemoStore::MemoStore(const std::filesystem::path& cache_dir)
    : state_(std::make_unique<State>(State{memo_folder(anchored(cache_dir))})) {}

MemoStore::~MemoStore() = default;

std::optional<Blob> MemoStore::load(const Digest& key) {
  const std::string name = memo_name(key);
  try {
    state_->check_parent();
    const auto files = CacheFiles::open(state_->folder);
    if (!files) return std::nullopt;
    try {
      return read_memo(*files, name, true);
    } catch (const DamagedEntry& damage) {
      if (files->discard(name, damage)) {
        log::warning("the memoized result {} is damaged ({}), and will be computed again",
                     files->path_of(name), damage.what());
      }
    }
  } catch (const Error& error) {
    state_->report(error);
  }
  return std::nullopt;
}

void MemoStore::store(const Digest& key, ByteSpan results) {
  const std::uint64_t limit_bytes = limit_or_default(memo_size);
  const std::uint64_t size_bytes = size_on_disk(memo_file_bytes(results.size()));
  if (size_bytes > limit_bytes) {
    if (limit_bytes != 0 && is_first_warning_about(state_->folder / memo_size.variable)) {
      log::warning("a result of {} doesn't fit in {}, {}, so it is not memoized",
                   describe_size(size_bytes), memo_size.variable, describe_size(limit_bytes));
    }
    return;
  }
  try {
    state_->check_parent();
    add_entry(state_->folder, size_bytes, limit_bytes,
              [&](const CacheFiles& files) { write_memo(files, key, results); });
  } catch (const Error& error) {
    state_->report(error);
  }
}

}  // namespace kernelcast::store
