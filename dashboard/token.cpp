#include "dashboard/token.hpp"

#include <fmt/core.h>
#include <sodium.h>

#include "support/bounded_read.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"

namespace kernelcast::dashboard {
namespace {

/// Prometheus takes the whole file for the token, so the format's version is part of that.
constexpr std::string_view version_prefix = "kc1_";
constexpr std::size_t digits = 32;

}  // namespace

Token::Token(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) {
    const auto line = fmt::format("{}{:016x}{:016x}\n", version_prefix, random_u64(), random_u64());
    replace_file_durably(file, bytes_of(line), 0600);
  }
  text_ = text_of(read_file_within(file, 4096).span());
  if (text_.ends_with('\n')) text_.pop_back();
  if (!text_.starts_with(version_prefix) || text_.size() != version_prefix.size() + digits ||
      text_.find_first_not_of("0123456789abcdef", version_prefix.size()) != std::string::npos) {
    throw ArgumentError(fmt::format(
        "{} is damaged or from a later release: remove it to get a new token", file.string()));
  }
}

bool Token::matches(std::string_view shown) const {
  return shown.size() == text_.size() &&
         ::sodium_memcmp(shown.data(), text_.data(), shown.size()) == 0;
}

}  // namespace kernelcast::dashboard
