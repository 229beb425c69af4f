// Bounds what a client has sent outside its window, and the scheduler may not have read yet.
#pragma once

#include <cstddef>
#include <utility>

#include "wire/limits.hpp"
#include "wire/messages.hpp"

namespace kernelcast::detail {

/// Small puts and cancelled tasks get no answer, so now and then a request follows them. Its reply
/// is the receipt for all that went before.
class Backlog {
 public:
  static constexpr std::size_t most_bytes = 64 * wire::mebibyte;

  void add(std::size_t size_bytes) { unasked_bytes_ += wire::window_cost_bytes(size_bytes); }
  [[nodiscard]] bool is_full() const { return asked_bytes_ + unasked_bytes_ >= most_bytes; }

  [[nodiscard]] bool wants_receipt() const {
    return request_ == 0 && unasked_bytes_ >= most_bytes / 4;
  }
  void on_asked(wire::RequestId request) {
    request_ = request;
    asked_bytes_ = std::exchange(unasked_bytes_, 0);
  }
  /// Returns whether it was the receipt.
  bool on_reply(wire::RequestId request) {
    if (request != request_) return false;
    request_ = 0;
    asked_bytes_ = 0;
    return true;
  }

 private:
  wire::RequestId request_ = 0;
  std::size_t asked_bytes_ = 0;
  std::size_t unasked_bytes_ = 0;
};

}  // namespace kernelcast::detail
