// Native code for calls in this process, from the host's cache or its compiler.
#pragma once

#include "kernel_registry/definition.hpp"

namespace kernelcast::python {

struct LocalCode {
  Bytes shared_object;
  Digest libraries;  ///< As `NativeCode::libraries_digest`.
};

/// Call it with the GIL, which it releases. Compilations take turns,
/// and a signal handler's exception ends the wait for one. Throws CompileError.
LocalCode native_code_of(const Definition& definition);

}  // namespace kernelcast::python
