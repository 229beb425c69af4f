// `kernelcast doctor`: whether the cache folder can keep kernels.
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include "cli/doctor.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_limit.hpp"
#include "store/memo_file.hpp"
#include "support/failure.hpp"

namespace kernelcast::cli {
namespace {

constexpr std::uint64_t least_free_bytes = std::uint64_t{100} << 20;

/// Only writing shows a quota, or a file system that is read-only or full.
void try_writing(const CacheFiles& files) {
  const std::string name = fmt::format("{:016x}{}", random_u64(), cache_ending::native);
  files.write(name, {}, bytes_of(std::string(std::size_t{64} << 10, 'x')));
  const bool kept = files.read(name).has_value();
  files.remove(name);
  if (!kept) throw Error(fmt::format("{} vanished once it was written", files.path_of(name)));
}

void check_settings(const Examination& examination) {
  for (const SizeSetting& setting : {cache_size, store::memo_size}) {
    try {
      if (setting.bytes() != 0) continue;
      examination.report({"cache", Verdict::warning,
                          fmt::format("{} is 0, so nothing is kept", setting.variable),
                          fmt::format("unset {}", setting.variable)});
    } catch (const ArgumentError& error) {
      examination.report({"cache", Verdict::warning, error.what(),
                          fmt::format("correct or unset {}", setting.variable)});
    }
  }
}

std::string notes_on(const struct statfs& system) {
  std::string notes;
  if ((system.f_flags & ST_NOEXEC) != 0) notes += "; it is mounted noexec, which does no harm";
  if (system.f_type == TMPFS_MAGIC) {
    notes += "; it is in memory, so give a worker a --spill-dir on a disk";
  } else if (system.f_type == NFS_SUPER_MAGIC) {
    notes += "; it is on NFS, so give a worker a --spill-dir on a local disk";
  }
  return notes;
}

}  // namespace

void check_cache(const Examination& examination, const std::filesystem::path& folder) {
  check_settings(examination);
  try {
    try_writing(CacheFiles::make(folder));
  } catch (const Error& error) {
    if (!mentions(error.what(), "other users can write")) throw;
    return examination.report(
        {"cache", Verdict::failed, error.what(),
         fmt::format("empty it and `chmod 700 {}`, or set KERNELCAST_CACHE_DIR to a folder of your "
                     "own",
                     shell_word(folder.string()))});
  }
  struct statfs system{};
  if (::statfs(folder.c_str(), &system) != 0) throw_errno("can't look at " + folder.string());
  const std::uint64_t free_bytes = system.f_bavail * static_cast<std::uint64_t>(system.f_frsize);
  // Some file systems tell no size.
  const bool sized = system.f_blocks != 0;
  if (sized && free_bytes < least_free_bytes) {
    return examination.report(
        {"cache", Verdict::warning,
         fmt::format("{} has only {} free{}", folder.string(), describe_size(free_bytes),
                     notes_on(system)),
         "make room, with `kernelcast cache prune --max-size 0` say, or set KERNELCAST_CACHE_DIR "
         "to a folder on another disk"});
  }
  examination.report({"cache", Verdict::ok,
                      fmt::format("{} can be written{}{}", folder.string(),
                                  sized ? ", with " + describe_size(free_bytes) + " free" : "",
                                  notes_on(system))});
}

}  // namespace kernelcast::cli
