#include "kernel_registry/broadcast_walk.hpp"

#include <algorithm>
#include <cstring>

#include "kernel_registry/call_frame.hpp"

namespace kernelcast {
namespace {

/// With fewer rows than this in a block, entering the kernel costs more than gathering them.
constexpr std::int64_t short_rows = 32;
constexpr std::size_t most_gathered_row_bytes = 64;

/// `Size` is a type that converts to one, so that a constant makes each copy one instruction.
template <class Size>
void gather_sized(std::byte* to, const std::byte* from, std::span<const std::size_t> offsets,
                  Size row_bytes) {
  for (const std::size_t offset : offsets) {
    std::memcpy(to, from + offset, row_bytes);
    to += row_bytes;
  }
}

template <std::size_t... Sizes>
void gather(std::byte* to, const std::byte* from, std::span<const std::size_t> offsets,
            std::size_t row_bytes) {
  const bool done =
      ((row_bytes == Sizes &&
        (gather_sized(to, from, offsets, std::integral_constant<std::size_t, Sizes>()), true)) ||
       ...);
  if (!done) gather_sized(to, from, offsets, row_bytes);
}

}  // namespace

BroadcastWalk::BroadcastWalk(std::span<const std::int64_t> shape, std::span<const Input> inputs,
                             std::int64_t most_rows) {
  merge_axes(shape, inputs);
  const bool can_gather = std::ranges::all_of(inputs, [](const Input& input) {
    return input.leading.empty() || input.row_bytes <= most_gathered_row_bytes;
  });
  std::size_t run = axes_.size() - 1;
  while (can_gather && run > 0 &&
         axes_[run].length <= std::min(short_rows, most_rows) / tile_rows_) {
    tile_rows_ *= axes_[run--].length;
  }
  run_length_ = std::min(axes_[run].length, most_rows / tile_rows_);

  cursors_.reserve(inputs.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    cursors_.push_back({inputs[input].data, inputs[input].row_bytes});
    plan_cursor(input, inputs[input].needs_every_row, std::span(axes_).subspan(run));
  }
  axes_.resize(run + 1);
}

/// Neighbouring axes become one where every input crosses both with one step.
void BroadcastWalk::merge_axes(std::span<const std::int64_t> shape, std::span<const Input> inputs) {
  std::vector<std::size_t> crossed_bytes;
  for (const Input& input : inputs) crossed_bytes.push_back(input.row_bytes);
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    Axis axis{shape[shape.size() - back]};
    if (axis.length == 1) continue;
    axis.steps_bytes.resize(inputs.size());
    bool merges = !axes_.empty();
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const auto leading = inputs[input].leading;
      if (back <= leading.size() && leading[leading.size() - back] != 1) {
        axis.steps_bytes[input] = crossed_bytes[input];
        crossed_bytes[input] *= static_cast<std::size_t>(axis.length);
      }
      merges = merges && (axis.steps_bytes[input] == 0) == (axes_.back().steps_bytes[input] == 0);
    }
    if (merges) {
      axes_.back().length *= axis.length;
    } else {
      axes_.push_back(std::move(axis));
    }
  }
  if (axes_.empty()) axes_.push_back({1, std::move(crossed_bytes)});
  std::ranges::reverse(axes_);
}

void BroadcastWalk::plan_cursor(std::size_t input, bool needs_every_row,
                                std::span<const Axis> block) {
  Cursor& cursor = cursors_[input];
  const auto is_still = [&](const Axis& axis) { return axis.steps_bytes[input] == 0; };
  if (std::ranges::all_of(block, is_still)) {
    if (needs_every_row) cursor.way = Cursor::Way::repeated;
    return;
  }
  cursor.step_bytes = cursor.row_bytes;
  if (std::ranges::none_of(block, is_still)) return;

  cursor.way = Cursor::Way::gathered;
  cursor.offsets.reserve(static_cast<std::size_t>(run_length_ * tile_rows_));
  cursor.offsets.push_back(0);
  for (std::size_t axis = block.size(); axis-- > 0;) {
    const std::size_t inner = cursor.offsets.size();
    const auto length = static_cast<std::size_t>(axis == 0 ? run_length_ : block[axis].length);
    for (std::size_t row = inner; row < inner * length; ++row) {
      cursor.offsets.push_back(cursor.offsets[row - inner] + block[axis].steps_bytes[input]);
    }
  }
}

std::int64_t BroadcastWalk::rows() const {
  return std::min(run_length_, axes_.back().length - axes_.back().index) * tile_rows_;
}

BroadcastWalk::Rows BroadcastWalk::rows_of(std::size_t input) {
  Cursor& cursor = cursors_[input];
  if (cursor.way == Cursor::Way::in_place) return {cursor.data, cursor.step_bytes};
  const std::int64_t count = rows();
  if (cursor.copied_from != cursor.data || cursor.copied_rows < count) {
    if (cursor.way == Cursor::Way::repeated) {
      repeat_into(cursor.copies, {cursor.data, cursor.row_bytes}, count);
    } else {
      const auto offsets = std::span(cursor.offsets).first(static_cast<std::size_t>(count));
      cursor.copies.clear();
      gather<1, 2, 4, 8, 16, 24, 32>(cursor.copies.extend(offsets.size() * cursor.row_bytes),
                                     cursor.data, offsets, cursor.row_bytes);
    }
    cursor.copied_from = cursor.data;
    cursor.copied_rows = count;
  }
  return {cursor.copies.data(), cursor.step_bytes};
}

bool BroadcastWalk::advance() {
  std::int64_t count = run_length_;
  for (std::size_t back = axes_.size(); back-- > 0; count = 1) {
    Axis& axis = axes_[back];
    if (axis.index + count < axis.length) {
      move(axis, count);
      return true;
    }
    move(axis, -axis.index);
  }
  return false;
}

void BroadcastWalk::move(Axis& axis, std::int64_t count) {
  axis.index += count;
  for (std::size_t input = 0; input < cursors_.size(); ++input) {
    cursors_[input].data += count * static_cast<std::int64_t>(axis.steps_bytes[input]);
  }
}

}  // namespace kernelcast
