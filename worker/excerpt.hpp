// Keeps the start and the end of what a task prints, however much that is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kernelcast::worker {

class Excerpt {
 public:
  /// What is kept at each end.
  static constexpr std::size_t end_bytes = std::size_t{32} << 10;

  void append(std::string_view text);
  /// All of it, or both ends around a line that counts the rest. Leaves this empty.
  std::string take();

 private:
  std::string start_;
  std::string end_;  ///< Up to twice what is kept, so that it is seldom moved.
  std::uint64_t total_bytes_ = 0;
};

/// The last few lines of `output`, fit to stand in a message.
std::string last_lines_of(std::string_view output);

}  // namespace kernelcast::worker
