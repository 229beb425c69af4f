// The secret that every request to the dashboard must show.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kernelcast::dashboard {

/// Lets its holder read, and nothing else: it is none of the cluster's keys.
class Token {
 public:
  /// Makes the file at first use. Throws an ArgumentError if it holds anything but a token.
  explicit Token(const std::filesystem::path& file);

  /// Safe as it is in a URL, a header and HTML.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// The time that this takes says nothing of how much was right.
  [[nodiscard]] bool matches(std::string_view shown) const;

 private:
  std::string text_;
};

}  // namespace kernelcast::dashboard
