#include "worker/excerpt.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

namespace kernelcast::worker {
namespace {

constexpr std::size_t most_quoted_bytes = 1000;
constexpr int most_quoted_lines = 10;
constexpr std::size_t longest_character = 4;

/// In UTF-8, 1 marks a byte that continues a character, and more gives a character's length.
std::size_t leading_ones(char byte) {
  return static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(byte)));
}

/// At most `size_bytes`, starting with a whole character.
std::string_view end_of(std::string_view text, std::size_t size_bytes) {
  if (text.size() > size_bytes) text.remove_prefix(text.size() - size_bytes);
  for (std::size_t cut = 1; cut < longest_character; ++cut) {
    if (!text.empty() && leading_ones(text.front()) == 1) text.remove_prefix(1);
  }
  return text;
}

std::string_view without_cut_character(std::string_view text) {
  for (std::size_t back = 1; back < longest_character && back <= text.size(); ++back) {
    const std::size_t ones = leading_ones(text[text.size() - back]);
    if (ones != 1) return ones > back ? text.substr(0, text.size() - back) : text;
  }
  return text;
}

}  // namespace

void Excerpt::append(std::string_view text) {
  total_bytes_ += text.size();
  const std::size_t early = std::min(text.size(), end_bytes - start_.size());
  start_ += text.substr(0, early);
  end_ += text.substr(early);
  if (end_.size() > 2 * end_bytes) end_.erase(0, end_.size() - end_bytes);
}

std::string Excerpt::take() {
  const Excerpt all = std::exchange(*this, {});
  if (all.total_bytes_ <= 2 * end_bytes) return all.start_ + all.end_;
  const std::string_view start = without_cut_character(all.start_);
  const std::string_view end = end_of(all.end_, end_bytes);
  return fmt::format("{}\n[{} bytes of output are left out]\n{}", start,
                     all.total_bytes_ - start.size() - end.size(), end);
}

std::string last_lines_of(std::string_view output) {
  output = output.substr(0, output.find_last_not_of("\r\n") + 1);
  output = without_cut_character(end_of(output, most_quoted_bytes));
  for (auto breaks = std::ranges::count(output, '\n'); breaks >= most_quoted_lines; --breaks) {
    output.remove_prefix(output.find('\n') + 1);
  }
  std::string lines(output);
  // A message is also read as a C string.
  std::ranges::replace(lines, '\0', ' ');
  return lines;
}

}  // namespace kernelcast::worker
