// The benchmarks' kernels as plain Clang builds them.
#pragma once

#include <filesystem>
#include <string>

namespace kernelcast::bench {

/// The path of a file in kernels/.
std::filesystem::path kernel_path(const std::string& file);

/// Runs `clang -O3 -march=native`, with Kernelcast's floating-point rules, to make a shared object.
void build_natively(const std::filesystem::path& source, const std::filesystem::path& output);

/// Builds and loads a file of kernels/, and gives the address of one of its functions.
void* load_native(const std::string& file, const char* function);

}  // namespace kernelcast::bench
