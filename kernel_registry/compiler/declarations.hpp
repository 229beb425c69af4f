// Finds where one source declares a symbol otherwise than another defines it.
#pragma once

#include <string>
#include <vector>

#include "kernel_registry/compiler/source_linker.hpp"

namespace kernelcast::compiler {

/// A warning for each. Types are compared as the machine sees them, so all pointers are alike, and
/// what a declaration leaves open agrees with anything.
std::vector<std::string> disagreeing_declarations(const std::vector<SourceModule>& sources);

}  // namespace kernelcast::compiler
