// Loads a compiled kernel into this process, whichever that is.
#pragma once

#include "kernel_registry/abi.hpp"
#include "kernel_registry/caller.hpp"
#include "kernel_registry/signature.hpp"
#include "support/files.hpp"

namespace kernelcast {

/// A shared object in this process, with symbols of its own. It is never unloaded.
class LoadedKernel {
 public:
  /// Runs the kernel's static constructors; one that throws ends the process, as in any program.
  /// `code` is a file that holds the shared object. Two loads share their globals only if they are
  /// of one and the same file. Throws a CompileError with the dynamic loader's reason.
  explicit LoadedKernel(Descriptor code, abi::AssertionHook on_assertion = nullptr);

  /// With made-up labels.
  [[nodiscard]] const Signature& signature() const { return signature_; }
  [[nodiscard]] abi::Entry entry() const { return entry_; }

 private:
  Descriptor code_;  ///< Open for debuggers and profilers, which read it by its path.
  Signature signature_;
  abi::Entry entry_ = nullptr;
};

}  // namespace kernelcast
