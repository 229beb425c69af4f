// Loads a compiled kernel into this process, whichever that is.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/caller.hpp"
#include "kernel_registry/signature.hpp"
#include "support/files.hpp"

namespace kernelcast {

/// A shared object in this process, with symbols of its own. It is never unloaded.
class LoadedKernel {
 public:
  /// Whose process this is. An application may load thousands of kernels, and has its own use for
  /// OpenMP, so there the file is closed and the library's settings are left alone.
  enum class Host : std::uint8_t { runner, application };

  /// Like `set_threads`, but the libraries get their former counts back when it ends.
  class ThreadLimit {
   public:
    ThreadLimit(const LoadedKernel& kernel, int count);
    ThreadLimit(const ThreadLimit&) = delete;
    ThreadLimit& operator=(const ThreadLimit&) = delete;
    ~ThreadLimit();

   private:
    const LoadedKernel& kernel_;
    std::vector<int> former_counts_;
  };

  /// Runs the kernel's static constructors; one that throws ends the process, as in any program.
  /// `code` is a file that holds the shared object. Two loads share their globals only if they are
  /// of one and the same file. Throws a CompileError with the dynamic loader's reason.
  explicit LoadedKernel(Descriptor code, abi::AssertionHook on_assertion = nullptr,
                        Host host = Host::runner);

  /// With made-up labels.
  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] abi::Entry entry() const { return entry_; }

  /// Runs the kernel's setup function, if it has one that hasn't yet succeeded. A Caller does this
  /// by itself. For one thread at a time.
  [[nodiscard]] std::optional<Failure> set_up() const;
  [[nodiscard]] bool is_set_up() const { return pending_setup_ == nullptr; }

  /// How many threads OpenMP, OpenBLAS and the like may use in later calls from this thread. Other
  /// kernels share those libraries, so call it before every task; it is cheap if nothing changes.
  void set_threads(int count) const;

 private:
  /// A library's own functions for its count of threads.
  struct ThreadControl {
    int (*get)();
    void (*set)(int count);
  };

  Descriptor code_;  ///< Open for debuggers and profilers, which read it by its path.
  Signature signature_;
  abi::Entry entry_ = nullptr;
  mutable abi::Entry pending_setup_ = nullptr;
  std::vector<ThreadControl> thread_controls_;
};

}  // namespace kernelcast
