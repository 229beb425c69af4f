// The rules that a signature must keep for any call to be able to follow it.
#pragma once

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// Throws a FormatError that names the rule broken. Kinds, roles and operations are taken to be
/// among their enumerators, and each parameter to have an extent for each axis.
void check_signature(const Signature& signature);

}  // namespace kernelcast
