// The conda environment that this build's LLVM is in, whose headers and libraries kernels may use.
#pragma once

#include <string>

namespace kernelcast {

/// That environment's folder of this name, or nothing for a build with the system's LLVM.
std::string conda_folder(const char* name);

}  // namespace kernelcast
