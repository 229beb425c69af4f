// Checks the call that a C++ program declared against the kernel's real signature.
#pragma once

#include <kernelcast/detail/bridge.hpp>

#include "kernel_registry/definition.hpp"

namespace kernelcast::detail {

bool matches(const DeclaredType& declared, const Type& type);
std::string describe(const DeclaredType& type);

/// Throws an ArgumentError that names the first difference.
void check_declared_call(const Definition& definition, const DeclaredCall& call);

}  // namespace kernelcast::detail
