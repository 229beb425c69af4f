#include "kernel_registry/native_cache.hpp"

#include <array>
#include <cstdlib>
#include <utility>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pwd.h>
#include <unistd.h>

#include "kernel_registry/abi.hpp"
#include "support/failure.hpp"
#include "support/programs.hpp"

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

/// The real name and the size of the file that kernels get for `soname` in this process, which
/// tell its releases apart wherever they are installed.
std::string identify_library(const char* soname) {
  void* const library = ::dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return fmt::format("no {}", soname);
  const link_map* map = nullptr;
  std::error_code ignored;
  std::filesystem::path file;
  if (::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0) {
    file = std::filesystem::canonical(map->l_name, ignored);
  }
  ::dlclose(library);
  return fmt::format("{} {}", file.filename().string(), std::filesystem::file_size(file, ignored));
}

std::string identify_host(const std::string& cpu) {
  return fmt::format("kernelcast {}\nllvm {}\nabi {}\ncpu {}\nglibc {}\n{}\n{}\n{}\n", version(),
                     KERNELCAST_LLVM_VERSION, abi::version, HostCpu::detect().identity(cpu),
                     ::gnu_get_libc_version(), identify_library("libc.so.6"),
                     identify_library("libstdc++.so.6"), identify_library("libgcc_s.so.1"));
}

/// Hosts that differ and share the folder each have their own entry for a kernel.
std::string name_of_entry(const KernelId& id, const Digest& key) {
  return fmt::format("{}-{}.native", id.hex(), key.hex().substr(0, 16));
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

}  // namespace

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

NativeCache::NativeCache(std::filesystem::path folder, std::string cpu, CompilerClient& compiler)
    : folder_(std::move(folder)),
      cpu_(std::move(cpu)),
      compiler_(&compiler),
      host_identity_(identify_host(cpu_)) {}

Digest NativeCache::key_of(const KernelId& id) const {
  return digest_of(bytes_of(host_identity_ + id.hex()));
}

std::optional<NativeCode> NativeCache::find(const KernelId& id, const Bytes& /*body*/) {
  const Digest key = key_of(id);
  const auto code = folder_.load(name_of_entry(id, key), key);
  if (!code) return std::nullopt;
  return NativeCode{sealed_copy(id, code->span()), false, {}};
}

NativeCode NativeCache::obtain(const KernelId& id, const Bytes& body) {
  if (auto found = find(id, body)) return std::move(*found);
  // Otherwise this code would be served for that ID from now on.
  if (id_of(body.span()) != id) {
    throw CompileError(fmt::format("the definition given for kernel {} has another ID", id.hex()));
  }
  const Bytes code = compiler_->build(body, cpu_);
  const Digest key = key_of(id);
  folder_.store(name_of_entry(id, key), key, code.span());
  return {sealed_copy(id, code.span()), true};
}

}  // namespace kernelcast
