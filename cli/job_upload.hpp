// `kernelcast map --detach`: hands a map to the scheduler as a job.
#pragma once

#include <span>

#include "cli/kernel.hpp"
#include "cli/table_reader.hpp"

namespace kernelcast::cli {

/// A table that has been read and checked.
struct DetachedTable {
  Bytes content;  ///< Of its file.
  const TableStart& start;
  std::span<const Feed> feeds;
  const TableArguments& arguments;
  std::int64_t rows = 0;
};

/// Throws if no cluster is named, or if -o is given.
void check_detachable(const Request& request);

/// Prints the job's ID once the job is on the scheduler's disk.
Exit detach(const Request& request, NamedKernel& kernel, const DetachedTable& table);

}  // namespace kernelcast::cli
