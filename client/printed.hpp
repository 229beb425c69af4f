// What a task or a map's pieces printed, in row order and in bounded memory.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace kernelcast::detail {

/// Keeps the first `most_bytes`, whichever order the pieces come in.
class Printed {
 public:
  static constexpr std::size_t most_bytes = std::size_t{4} << 20;

  void add(std::int64_t first_row, std::string_view text);
  /// Ends with a line that counts the bytes left out, if any were.
  [[nodiscard]] std::string text() const;

 private:
  std::map<std::int64_t, std::string> pieces_;
  std::size_t kept_bytes_ = 0;
  std::size_t dropped_bytes_ = 0;
};

}  // namespace kernelcast::detail
