// Runs kernels in this process.
#pragma once

#include <optional>
#include <vector>

#include "arguments.hpp"
#include "kernel_registry/caller.hpp"
#include "kernel_registry/definition.hpp"
#include "native_code.hpp"

namespace kernelcast::python {

struct LoadedCopy;

/// The loaded copies of one kernel ID's code: as many as ever ran at once, so that running calls
/// never share globals. The GIL guards it, and so a forked child finds it whole.
class LocalKernel {
 public:
  /// It lasts as long as the process.
  static LocalKernel& of(const KernelId& id);

  /// Releases the GIL. `definition` has this ID. Throws a CompileError, without the kernel's name.
  /// `handed` is as for Caller::call_unpacked.
  CallOutcome call(const Definition& definition, const Arguments& arguments,
                   std::optional<int> threads, ByteSink& results, std::vector<HandedArray>* handed);

  /// The key that a cluster with this host's libraries gives the same call. Empty if this process
  /// runs the kernel with other libraries than those. Otherwise as `call`.
  std::optional<Digest> memo_key(const Definition& definition, std::span<const Port> inputs,
                                 const Arguments& arguments);

 private:
  const LocalCode& code_of(const Definition& definition);
  LoadedCopy& take_copy(const Definition& definition);

  std::optional<LocalCode> code_;
  std::optional<bool> has_libraries_;  ///< Those of `code_`. What is loaded never changes.
  std::vector<LoadedCopy*> idle_;
};

}  // namespace kernelcast::python
