// What a kernel is made from: its source and its options.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace kernelcast {

enum class Language : std::uint8_t { c, cpp };

/// Where a kernel's code is. Files are read by `define`, not here.
class Source {
 public:
  /// A file whose ending gives its language: `.c`, or `.cpp`, `.cc` or `.cxx`.
  static Source file(std::filesystem::path path) { return {{std::move(path)}, {}, Language::c}; }

  /// Code in memory. Its `#include "..."` lines look in the current folder.
  static Source text(std::string code, Language language) {
    return {{}, std::move(code), language};
  }

  /// Empty for text.
  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return paths_; }
  /// Of text only.
  [[nodiscard]] const std::string& code() const { return code_; }
  [[nodiscard]] Language language() const { return language_; }

 private:
  Source(std::vector<std::filesystem::path> paths, std::string code, Language language)
      : paths_(std::move(paths)), code_(std::move(code)), language_(language) {}

  std::vector<std::filesystem::path> paths_;
  std::string code_;
  Language language_;
};

/// How a source becomes a kernel. Name the members that you set: `{.entry = "median"}`.
struct KernelOptions {
  /// The function to call. May be empty where the file defines one function that isn't `static`.
  std::string entry{};
  /// How long the pointers are and which way they go, such as "x[n] out y[n-1]".
  std::string shapes{};
  /// Macros, each "NAME" or "NAME=VALUE".
  std::vector<std::string> defines{};
  /// More folders to search for headers.
  std::vector<std::filesystem::path> include_dirs{};
};

}  // namespace kernelcast
