#include "kernel_registry/loader.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <system_error>

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel_registry/crash_site.hpp"
#include "kernel_registry/line_table.hpp"
#include "kernel_registry/signature_codec.hpp"
#include "kernel_registry/thrown.hpp"

namespace kernelcast {
namespace {

/// The names of each threaded library's getter and setter.
constexpr auto thread_functions = std::to_array<std::pair<const char*, const char*>>({
    {"omp_get_max_threads", "omp_set_num_threads"},
    {"openblas_get_num_threads", "openblas_set_num_threads"},
    {"openblas_get_num_threads64_", "openblas_set_num_threads64_"},
    {"MKL_Get_Max_Threads", "MKL_Set_Num_Threads"},
});

[[noreturn]] void throw_unloadable(std::string_view reason) {
  throw CompileError(fmt::format("can't load the compiled kernel: {}", reason));
}

/// Path components that lead nowhere, "./" for each 1 of `bits` and ".//" for each 0.
std::string spell_in_path(std::uint64_t bits) {
  std::string components;
  for (; bits != 0; bits >>= 1) components += (bits & 1) != 0 ? "./" : ".//";
  return components;
}

/// A path to the open file that no other loaded file can have had.
///
/// Given a path that it has seen, dlopen returns the earlier library without opening anything, and
/// descriptor numbers are reused. So the path also spells the file's device and inode, which no
/// other file gets while this one is mapped.
std::string unique_path_of(const Descriptor& file) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) throw_unloadable(std::generic_category().message(errno));
  // To a debugger "self" would mean the debugger, and getpid may count in another namespace.
  std::error_code error;
  const auto process = std::filesystem::read_symlink("/proc/self", error);
  if (error) throw_unloadable(fmt::format("/proc must be mounted: {}", error.message()));
  return fmt::format("/proc/{}/{}fd/{}{}", process.string(), spell_in_path(status.st_dev),
                     spell_in_path(status.st_ino), file.get());
}

/// An exception that left dlopen would leave the dynamic loader locked, so `noexcept` stops it. The
/// pointer hides that dlopen is declared not to throw, which would let the compiler drop that stop.
void* open_library(const char* path) noexcept {
  void* (*const volatile open)(const char*, int) = ::dlopen;
  return open(path, RTLD_NOW | RTLD_LOCAL);
}

void* required_symbol(void* library, const char* name) {
  void* const address = ::dlsym(library, name);
  if (address == nullptr) throw_unloadable(fmt::format("it has no symbol {}", name));
  return address;
}

template <class Function>
Function* optional_function(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

/// Fits LLVM's OpenMP library, if the kernel has it, for a process that is one of many.
void tame_openmp(void* library) {
  auto* const get_spin_ms = optional_function<int()>(library, "kmp_get_blocktime");
  auto* const set_spin_ms = optional_function<void(int)>(library, "kmp_set_blocktime");
  if (get_spin_ms == nullptr || set_spin_ms == nullptr) return;
  // Idle threads would spin for 200 ms, on slots that other tasks have by then.
  if (get_spin_ms() > 1 && std::getenv("KMP_BLOCKTIME") == nullptr &&
      std::getenv("OMP_WAIT_POLICY") == nullptr) {
    set_spin_ms(1);
  }
  // Its first call made this file, which each process that crashes or is killed would leave behind.
  ::unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", ::getpid(), ::getuid()).c_str());
}

Signature signature_in(void* library) {
  const auto* start =
      static_cast<const std::byte*>(required_symbol(library, abi::signature_symbol));
  std::uint64_t size = 0;
  std::memcpy(&size, start, sizeof size);
  ByteReader reader({start + sizeof size, size});
  try {
    return unpack_signature(reader);
  } catch (const FormatError& error) {
    throw_unloadable(error.what());
  }
}

}  // namespace

LoadedKernel::LoadedKernel(Descriptor code, abi::AssertionHook on_assertion, Host host)
    : code_(std::move(code)) {
  const std::string path = unique_path_of(code_);
  const bool watched = watch_for_crashes(code_, path);
  void* const library = open_library(path.c_str());
  if (library == nullptr) {
    std::string_view reason = ::dlerror();
    if (reason.starts_with(path + ": ")) reason.remove_prefix(path.size() + 2);
    throw_unloadable(reason);
  }
  entry_ = reinterpret_cast<abi::Entry>(required_symbol(library, abi::entry_symbol));
  signature_ = signature_in(library);
  if (void* const hook = ::dlsym(library, abi::assertion_hook_symbol)) {
    *static_cast<abi::AssertionHook*>(hook) = on_assertion;
  }
  if (void* const hook = ::dlsym(library, abi::raise_hook_symbol)) {
    *static_cast<abi::RaiseHook*>(hook) = throw_raised;
  }
  if (void* const hook = watched ? ::dlsym(library, thread_hook_symbol) : nullptr) {
    *static_cast<ThreadHook*>(hook) = provide_signal_stack;
  }
  pending_setup_ = reinterpret_cast<abi::Entry>(::dlsym(library, abi::setup_symbol));
  for (const auto& [getter, setter] : thread_functions) {
    const ThreadControl control{optional_function<int()>(library, getter),
                                optional_function<void(int)>(library, setter)};
    if (control.get != nullptr && control.set != nullptr) thread_controls_.push_back(control);
  }
  if (host == Host::runner) {
    tame_openmp(library);
  } else {
    code_.reset();
  }
}

std::optional<Failure> LoadedKernel::set_up() const {
  if (is_set_up()) return std::nullopt;
  std::int32_t status = 0;
  try {
    status = pending_setup_(nullptr);
  } catch (...) {
    return Failure{FailureKind::kernel, "its setup " + describe_thrown()};
  }
  if (status != 0) {
    return Failure{FailureKind::kernel, fmt::format("its setup failed with status {}", status)};
  }
  pending_setup_ = nullptr;
  return std::nullopt;
}

void LoadedKernel::set_threads(int count) const {
  // Only the library knows its count, since any kernel's own code may have changed it.
  for (const ThreadControl& control : thread_controls_) {
    if (control.get() != count) control.set(count);
  }
}

LoadedKernel::ThreadLimit::ThreadLimit(const LoadedKernel& kernel, int count) : kernel_(kernel) {
  for (const ThreadControl& control : kernel.thread_controls_) {
    former_counts_.push_back(control.get());
  }
  kernel.set_threads(count);
}

LoadedKernel::ThreadLimit::~ThreadLimit() {
  auto former = former_counts_.begin();
  for (const ThreadControl& control : kernel_.thread_controls_) {
    if (control.get() != *former) control.set(*former);
    ++former;
  }
}

}  // namespace kernelcast
