// One task's result, in each of the forms that `run` writes.
#pragma once

#include <string>

#include "cli/output.hpp"
#include "cli/results.hpp"

namespace kernelcast::cli {

/// Throws an ArgumentError if no result of these types fits `format`.
void check_task_format(std::span<const Port> ports, Format format);

/// For reading: a number or a string alone, JSON for the rest, and nothing if there is no result.
std::string task_text(const Results& results);

/// One value alone, several as a list, and null for none. No line end follows.
std::string task_json(const Results& results);

/// The content of a file, for types that have passed `check_task_format`.
std::string task_file(const Results& results, Format format);

}  // namespace kernelcast::cli
