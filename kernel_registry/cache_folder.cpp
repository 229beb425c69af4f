#include "kernel_registry/cache_folder.hpp"

#include <mutex>
#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include "kernel_registry/cache_files.hpp"
#include "kernel_registry/cache_limit.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"

namespace kernelcast {

bool is_first_warning_about(const std::string& subject) {
  struct Warned {
    std::mutex mutex;
    std::set<std::string> subjects;
  };
  // Never destroyed, since a client that is a global may outlive it.
  static auto* const warned = new Warned;
  const std::scoped_lock lock(warned->mutex);
  return warned->subjects.insert(subject).second;
}

std::filesystem::path anchored(const std::filesystem::path& path) {
  std::error_code error;
  const auto absolute = std::filesystem::absolute(path, error);
  if (error) return path;
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

std::uint64_t limit_or_default(const SizeSetting& setting) {
  try {
    return setting.bytes();
  } catch (const ArgumentError& error) {
    if (is_first_warning_about(error.what())) {
      log::warning("{}. Using {}", error.what(), describe_size(setting.default_bytes));
    }
    return setting.default_bytes;
  }
}

CacheFolder::CacheFolder(const std::filesystem::path& path) : path_(anchored(path)) {}

std::optional<Bytes> CacheFolder::load(const std::string& name, const Digest& key) {
  try {
    const auto files = CacheFiles::open(path_);
    if (!files) return std::nullopt;
    try {
      return files->read(name, &key);
    } catch (const DamagedEntry& damage) {
      if (files->discard(name, damage)) {
        log::warning("the cache entry {} is damaged ({}), and will be made again",
                     files->path_of(name), damage.what());
      }
    }
  } catch (const Error& error) {
    report(error.what());
  }
  return std::nullopt;
}

std::string CacheFolder::store(const std::string& name, const Digest& key, ByteSpan content) {
  const std::uint64_t limit_bytes = limit_or_default(cache_size);
  const std::uint64_t size_bytes = size_on_disk(CacheFiles::entry_bytes(content.size()));
  if (size_bytes > limit_bytes) {
    std::string trouble = fmt::format("an entry of {} doesn't fit in KERNELCAST_CACHE_SIZE, {}",
                                      describe_size(size_bytes), describe_size(limit_bytes));
    if (limit_bytes != 0 && is_first_warning_about(path_)) {
      log::warning("{}; kernels still run, but may be compiled again", trouble);
    }
    return trouble;
  }
  try {
    add_entry(path_, size_bytes, limit_bytes,
              [&](const CacheFiles& files) { files.write(name, key, content); });
    return {};
  } catch (const Error& error) {
    report(error.what());
    return error.what();
  }
}

bool CacheFolder::check() const {
  try {
    CacheFiles::make(path_);
    if (::access(path_.c_str(), W_OK) != 0)
      throw_errno(fmt::format("can't write in {}", path_.string()));
    return true;
  } catch (const Error& error) {
    report(error.what());
    return false;
  }
}

void CacheFolder::mute() const { is_first_warning_about(path_); }

void CacheFolder::report(std::string_view trouble) const {
  if (!is_first_warning_about(path_)) return;
  log::warning(
      "{}; kernels still run, but may be compiled again. To keep them, set KERNELCAST_CACHE_DIR to "
      "a folder that has room and that only you can write to",
      trouble);
}

}  // namespace kernelcast
