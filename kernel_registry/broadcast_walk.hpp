// Walks a broadcast shape in row-major order, in blocks that a kernel's loop over rows can take.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast {

/// A block is a run along one axis, with all of the axes after it if those are very short. An input
/// that doesn't lie in a block as the kernel wants it is copied, for that block alone.
class BroadcastWalk {
 public:
  struct Input {
    const std::byte* data;
    std::span<const std::int64_t> leading;
    std::size_t row_bytes;
    /// Whether the kernel reads rows one after another whatever their step, as it does at rank 0.
    bool needs_every_row;
  };

  struct Rows {
    const std::byte* first;
    std::size_t step_bytes;  ///< 0 if all are equal.
  };

  /// No axis of `shape` is empty. The walk starts at its first block, of up to `most_rows` rows.
  BroadcastWalk(std::span<const std::int64_t> shape, std::span<const Input> inputs,
                std::int64_t most_rows);

  /// The size of the present block. None is larger than the first.
  [[nodiscard]] std::int64_t rows() const;
  /// Valid until `advance`.
  Rows rows_of(std::size_t input);
  /// False after the last block.
  bool advance();

 private:
  struct Axis {
    std::int64_t length;
    std::vector<std::size_t> steps_bytes;  ///< By input.
    std::int64_t index = 0;
  };

  struct Cursor {
    enum class Way : std::uint8_t { in_place, repeated, gathered };

    const std::byte* data;  ///< The present block's first row.
    std::size_t row_bytes;
    Way way = Way::in_place;
    std::size_t step_bytes = 0;
    std::vector<std::size_t> offsets;  ///< If gathered: of each row of a block, from its first.
    Buffer copies;
    /// The block that `copies` holds.
    const std::byte* copied_from = nullptr;
    std::int64_t copied_rows = 0;
  };

  void merge_axes(std::span<const std::int64_t> shape, std::span<const Input> inputs);
  void plan_cursor(std::size_t input, bool needs_every_row, std::span<const Axis> block);
  void move(Axis& axis, std::int64_t count);

  std::vector<Axis> axes_;  ///< Up to the one that blocks run along.
  std::vector<Cursor> cursors_;
  std::int64_t tile_rows_ = 1;  ///< For each index of that axis.
  std::int64_t run_length_ = 1;
};

}  // namespace kernelcast
