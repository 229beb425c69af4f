// Whether the libraries in this process are those that a memoized result's key names.
#pragma once

#include "kernel_registry/definition.hpp"

namespace kernelcast::python {

/// For a kernel that has been loaded. False if a file was replaced after `libraries` was taken, or
/// after the process loaded it for any kernel, since it is never loaded again.
bool has_loaded(const Definition& definition, const Digest& libraries);

}  // namespace kernelcast::python
