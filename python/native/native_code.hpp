// Native code for calls in this process, from the host's cache or its compiler.
#pragma once

#include "kernel_registry/definition.hpp"

namespace kernelcast::python {

/// The bytes of a shared object. Call it with the GIL, which it releases. Compilations take turns,
/// and a signal handler's exception ends the wait for one. Throws CompileError.
Bytes native_code_of(const Definition& definition);

}  // namespace kernelcast::python
