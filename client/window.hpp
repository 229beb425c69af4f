// How much a client may have under way, so that neither its memory nor the scheduler's runs out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include <kernelcast/error.hpp>

#include "wire/limits.hpp"

namespace kernelcast::detail {

/// A task's share of the window.
struct Load {
  std::size_t record_bytes = 0;  ///< What travels in its record, which the scheduler counts too.
  std::size_t apart_bytes = 0;   ///< Its large arguments.
};

class Window {
 public:
  static constexpr std::size_t most_pushes = 64;

  void resize(std::size_t size_bytes, std::size_t max_task_bytes) {
    size_bytes_ = size_bytes;
    max_task_bytes_ = max_task_bytes;
  }

  /// Whether the scheduler would take the record now. Throws a LimitError if it never will.
  [[nodiscard]] bool takes_record(std::size_t record_bytes) const {
    const std::size_t cost_bytes = wire::window_cost_bytes(record_bytes);
    if (record_bytes > max_task_bytes_ || cost_bytes > size_bytes_) {
      throw LimitError("its arguments are " + std::to_string(record_bytes) +
                       " bytes, and one task may have " +
                       std::to_string(std::min(max_task_bytes_, size_bytes_)));
    }
    return records_bytes_ + cost_bytes <= size_bytes_;
  }
  /// Likewise, with its large arguments. What is larger than the window goes alone.
  [[nodiscard]] bool takes(Load load) const {
    const std::size_t used_bytes = records_bytes_ + apart_bytes_;
    const std::size_t cost_bytes = wire::window_cost_bytes(load.record_bytes) + load.apart_bytes;
    return takes_record(load.record_bytes) && takes_push(load.apart_bytes) &&
           (used_bytes == 0 || used_bytes + cost_bytes <= size_bytes_);
  }
  /// Whether half of what the scheduler counts would still be free.
  [[nodiscard]] bool leaves_half(std::size_t record_bytes) const {
    return records_bytes_ + wire::window_cost_bytes(record_bytes) <= half_bytes();
  }
  [[nodiscard]] std::size_t half_bytes() const { return size_bytes_ / 2; }

  void add(Load load) {
    records_bytes_ += wire::window_cost_bytes(load.record_bytes);
    apart_bytes_ += load.apart_bytes;
  }
  void remove(Load load) {
    records_bytes_ -= wire::window_cost_bytes(load.record_bytes);
    apart_bytes_ -= load.apart_bytes;
  }

  /// Pushes have a window of their own, of the same size. Each takes a descriptor, so they are few.
  [[nodiscard]] bool takes_push(std::size_t size_bytes) const {
    if (size_bytes == 0 || pushes_ == 0) return true;
    return pushes_ < most_pushes && pushing_bytes_ + size_bytes <= size_bytes_;
  }
  void add_push(std::size_t size_bytes) {
    ++pushes_;
    pushing_bytes_ += size_bytes;
  }
  void remove_push(std::size_t size_bytes) {
    --pushes_;
    pushing_bytes_ -= size_bytes;
  }

 private:
  std::size_t size_bytes_ = 0;
  std::size_t max_task_bytes_ = 0;
  std::size_t records_bytes_ = 0;
  std::size_t apart_bytes_ = 0;
  std::size_t pushes_ = 0;
  std::size_t pushing_bytes_ = 0;
};

}  // namespace kernelcast::detail
