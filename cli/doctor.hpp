// The checks of `kernelcast doctor`. Each reports at least one finding, or throws.
#pragma once

#include <filesystem>
#include <string_view>

#include "cli/examination.hpp"

namespace kernelcast::cli {

/// That it is found, starts, and is of this release.
void check_program(const Examination& examination, std::string_view name);
/// Compiles and runs kernels that need no headers, as a worker must, and then some that do.
void check_compiler(const Examination& examination);
/// Runs a task through a scheduler, a worker and a runner.
void check_embedded_cluster(const Examination& examination);
void check_cache(const Examination& examination, const std::filesystem::path& folder);
/// The file, each of its addresses, and the workers.
void check_cluster(const Examination& examination, const std::filesystem::path& file);

inline bool mentions(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace kernelcast::cli
