// What a kernel gave, row by row, as the writers of each format take it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kernel_registry/signature.hpp"
#include "support/failure.hpp"
#include "wire/column.hpp"

namespace kernelcast::cli {

/// A map's results, or a task's as one row. What it refers to outlives it.
struct Results {
  std::span<const Port> ports;
  std::span<const Column> columns;  ///< One for each port.
  std::int64_t rows = 1;
  const std::map<std::int64_t, Failure>* failures = nullptr;

  /// Null if the row went well.
  [[nodiscard]] const Failure* failure(std::int64_t row) const {
    if (failures == nullptr) return nullptr;
    const auto found = failures->find(row);
    return found == failures->end() ? nullptr : &found->second;
  }
};

}  // namespace kernelcast::cli
