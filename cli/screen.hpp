// Standard output as a whole terminal screen, which is drawn again and again.
#pragma once

#include <cstddef>
#include <string_view>

namespace kernelcast::cli {

/// The terminal gets its former content back when this goes, and when a signal ends or suspends
/// the program. There is one at a time.
class Screen {
 public:
  struct Size {
    std::size_t lines;
    std::size_t columns;
  };

  /// Whether standard output is a terminal that can do this.
  static bool is_possible();
  static Size size();

  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  /// Shows as much as fits of `text`, which has no control characters but line ends.
  void draw(std::string_view text) const;
};

}  // namespace kernelcast::cli
