// Native code for calls in this process, from the host's cache or its compiler.
#pragma once

#include <map>

#include "kernel_registry/definition.hpp"

namespace kernelcast::python {

struct LocalCode {
  Bytes shared_object;
  Digest libraries;  ///< As `NativeCode::libraries_digest`.
  bool compiled = false;
};

/// Call it with the GIL, which it releases. Compilations take turns,
/// and a signal handler's exception ends the wait for one. Throws CompileError.
LocalCode native_code_of(const Definition& definition);

/// For each kernel whose code this process has asked for, whether it was compiled rather than found
/// in the cache. The GIL guards it.
const std::map<KernelId, bool>& code_origins();

}  // namespace kernelcast::python
