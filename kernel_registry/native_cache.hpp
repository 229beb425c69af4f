// Native code for this host: from its cache on disk, or compiled and put there.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "kernel_registry/build_facts.hpp"
#include "kernel_registry/cache_folder.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "support/files.hpp"

namespace kernelcast {

/// KERNELCAST_CACHE_DIR, else "kernelcast" under XDG_CACHE_HOME or ~/.cache.
std::filesystem::path default_cache_dir();

struct NativeCode {
  /// A sealed file in memory that holds the shared object, ready for LoadedKernel.
  Descriptor file;
  /// False if the cache had it.
  bool compiled = false;
  /// Why it was last compiled, now or when its entry was made: "the CPU differs: ...", say.
  std::string reason;
  BuildFacts facts;         ///< What it is for, its libraries among them.
  Digest libraries_digest;  ///< As `digest_of_libraries` gives it.
};

/// Safe to use from many threads, and from many processes on one folder. Calls may block.
class NativeCache {
 public:
  /// `cpu` is as for `CompilerClient::build`. Throws an ArgumentError for a level that is unknown
  /// or beyond this host's CPU. `compiler` outlives this.
  NativeCache(const std::filesystem::path& folder, std::string cpu, CompilerClient& compiler);

  /// Never compiles, and never waits for a compilation. Empty too if a library is missing.
  std::optional<NativeCode> find(const KernelId& id, const Bytes& body);

  /// Compiles unless the cache has it, or another process that is compiling it puts it there.
  /// Throws what `CompilerClient::build` and `find_libraries` do, and a CompileError if `id` is not
  /// that of `body`. Trouble with the folder is only a warning. `on_waiting` is called before a
  /// wait for another process.
  NativeCode obtain(const KernelId& id, const Bytes& body,
                    const std::function<void()>& on_waiting = {});

  /// From now on `obtain` throws CompilerInterrupted rather than wait for another process or begin
  /// to compile. For shutting down, together with `CompilerClient::interrupt`.
  void interrupt() { interrupted_ = true; }

 private:
  struct Wanted;

  [[nodiscard]] Wanted identify(const KernelId& id, const Bytes& body) const;
  std::optional<NativeCode> load(const Wanted& wanted);
  /// Returns the reason to give for the compilation.
  std::string keep(const Wanted& wanted, const Bytes& code, std::string reason);

  CacheFolder folder_;
  std::string cpu_;
  CompilerClient* compiler_;
  BuildFacts host_;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace kernelcast
