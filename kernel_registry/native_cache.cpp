#include "kernel_registry/native_cache.hpp"

#include <array>
#include <cstdlib>
#include <ctime>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pwd.h>
#include <unistd.h>

#include "kernel_registry/compile_lock.hpp"
#include "kernel_registry/helper_watch.hpp"
#include "kernel_registry/native_record.hpp"
#include "support/failure.hpp"

namespace kernelcast {
namespace {

/// Empty unless it is set and absolute.
std::filesystem::path folder_in_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && value[0] == '/' ? value : "";
}

std::filesystem::path home_folder() {
  if (auto home = folder_in_environment("HOME"); !home.empty()) return home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

/// What was checked is what gets loaded, whatever happens to the entry or however it is mounted.
Descriptor sealed_copy(const KernelId& id, ByteSpan code) {
  const std::string label = "kernel-" + id.hex().substr(0, 16);
  Descriptor file = memory_file(label);
  write_all(file.get(), code, label);
  const int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;
  if (::fcntl(file.get(), F_ADD_SEALS, seals) != 0 || ::lseek(file.get(), 0, SEEK_SET) != 0) {
    throw_errno(fmt::format("can't seal {}", label));
  }
  return file;
}

std::string unusable(std::string_view trouble) {
  return fmt::format("the cache is unusable: {}", trouble);
}

/// What sets `facts` apart from the kernel's most similar entry, or the newest of several such.
std::vector<std::string> differences_from_nearest(const CacheFiles& files, const KernelId& id,
                                                  const BuildFacts& facts) {
  if (!files.status_of(id.hex() + cache_ending::seen)) return {};
  std::vector<std::string> fewest;
  std::int64_t newest_s = 0;
  for (const std::string& name : files.names(id.hex())) {
    const auto other = NativeRecord::peek(files, name);
    auto found = other ? differences(other->facts, facts) : std::vector<std::string>();
    if (found.empty()) continue;
    if (fewest.empty() ||
        std::pair(found.size(), -other->compiled_s) < std::pair(fewest.size(), -newest_s)) {
      fewest = std::move(found);
      newest_s = other->compiled_s;
    }
  }
  return fewest;
}

}  // namespace

struct NativeCache::Wanted {
  [[nodiscard]] std::string why_missing(const CacheFiles& files) const {
    if (files.status_of(name + cache_ending::damaged)) return "its cache entry was damaged";
    const auto found = differences_from_nearest(files, id, facts);
    if (found.empty()) return "it was never compiled here before, or has been pruned since";
    return fmt::format("{}", fmt::join(found, "; "));
  }

  KernelId id;
  Requirements requirements;
  BuildFacts facts;
  Digest key;
  std::string name;
};

std::filesystem::path default_cache_dir() {
  if (const char* given = std::getenv("KERNELCAST_CACHE_DIR"); given != nullptr && *given != '\0') {
    return given;
  }
  if (const auto cache = folder_in_environment("XDG_CACHE_HOME"); !cache.empty()) {
    return cache / "kernelcast";
  }
  if (const auto home = home_folder(); !home.empty()) return home / ".cache/kernelcast";
  return fmt::format("/tmp/kernelcast-cache-{}", ::geteuid());
}

NativeCache::NativeCache(const std::filesystem::path& folder, std::string cpu,
                         CompilerClient& compiler)
    : folder_(folder), cpu_(std::move(cpu)), compiler_(&compiler), host_(host_facts(cpu_)) {}

NativeCache::Wanted NativeCache::identify(const KernelId& id, const Bytes& body) const {
  Wanted wanted{id};
  try {
    wanted.requirements = Requirements::from_options(unpack_body(body).options);
  } catch (const FormatError& error) {
    throw CompileError(fmt::format("can't read the kernel's definition: {}", error.what()));
  }
  wanted.facts = with_libraries(host_, wanted.requirements);
  wanted.key = key_of(id, wanted.facts);
  wanted.name = NativeRecord::entry_name(id, wanted.key);
  return wanted;
}

std::optional<NativeCode> NativeCache::load(const Wanted& wanted) {
  const auto content = folder_.load(wanted.name, wanted.key);
  if (!content) return std::nullopt;
  NativeRecord record = NativeRecord::unpack(*content);
  return NativeCode{sealed_copy(wanted.id, record.code.span()), false, std::move(record.reason),
                    wanted.facts, digest_of_libraries(wanted.requirements)};
}

std::optional<NativeCode> NativeCache::find(const KernelId& id, const Bytes& body) {
  try {
    return load(identify(id, body));
  } catch (const CompileError&) {
    // It is for `obtain` to report.
    return std::nullopt;
  }
}

NativeCode NativeCache::obtain(const KernelId& id, const Bytes& body,
                               const std::function<void()>& on_waiting) {
  const Wanted wanted = identify(id, body);
  if (auto found = load(wanted)) return std::move(*found);
  // Otherwise this code would be served for that ID from now on.
  if (id_of(body.span()) != id) {
    throw CompileError(fmt::format("the definition given for kernel {} has another ID", id.hex()));
  }

  // A holder that finishes without an entry met something that each process would, such as a full
  // disk. Those who waited then compile side by side, rather than take turns.
  std::optional<CompileLock> lock;
  std::string reason;
  try {
    lock.emplace(CacheFiles::make(folder_.path()), wanted.name, interrupted_, on_waiting);
    reason = wanted.why_missing(CacheFiles::make(folder_.path()));
  } catch (const Error& error) {
    folder_.report(error.what());
    reason = unusable(error.what());
  }
  const auto finish = [&] {
    if (lock) lock->finish();
  };
  if (auto found = load(wanted)) {
    finish();
    return std::move(*found);
  }
  if (interrupted_) throw CompilerInterrupted("not compiled, since this process is shutting down");

  Bytes code;
  try {
    const HelperWatch watch(*compiler_, lock ? &*lock : nullptr);
    code = compiler_->build(body, cpu_);
    reason = keep(wanted, code, std::move(reason));
  } catch (const CompilerInterrupted&) {
    throw;
  } catch (const Error&) {
    finish();
    throw;
  }
  finish();
  return {sealed_copy(id, code.span()), true, std::move(reason), wanted.facts,
          digest_of_libraries(wanted.requirements)};
}

std::string NativeCache::keep(const Wanted& wanted, const Bytes& code, std::string reason) {
  // The key must name what the code was really made with.
  if (!helper_is_unchanged(host_)) {
    return unusable("the compile helper was replaced after this worker started");
  }
  if (key_of(wanted.id, with_libraries(host_, wanted.requirements)) != wanted.key) return reason;

  const NativeRecord record{
      wanted.id, std::time(nullptr), cpu_, reason, wanted.requirements.to_options(), wanted.facts,
      code};
  const std::string trouble = folder_.store(wanted.name, wanted.key, record.pack().span());
  if (!trouble.empty()) return unusable(trouble);
  try {
    if (const auto files = CacheFiles::open(folder_.path())) {
      files->mark(wanted.id.hex() + cache_ending::seen);
      files->remove(wanted.name + cache_ending::damaged);
    }
  } catch (const Error& error) {
    folder_.report(error.what());
  }
  return reason;
}

}  // namespace kernelcast
