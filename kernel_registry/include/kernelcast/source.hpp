// What a kernel is made from: its source and its options.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace kernelcast {

enum class Language : std::uint8_t {
  c,
  cpp,
  llvm,  ///< LLVM IR, as text or as bitcode.
};

/// Where a kernel's code is. Files are read by `define`, not here.
class Source {
 public:
  /// A file whose ending tells what it is: `.c`; `.cpp`, `.cc` or `.cxx`; `.ll` or `.bc`; or
  /// `.kernel`, which is compiled already and so takes no options.
  static Source file(std::filesystem::path path) { return files({std::move(path)}); }

  /// Several files, in any of the languages, linked into one kernel.
  static Source files(std::vector<std::filesystem::path> paths) {
    return {std::move(paths), {}, Language::c, Form::files};
  }

  /// Code in memory. Its `#include "..."` lines look in the current folder.
  static Source text(std::string code, Language language) {
    return {{}, std::move(code), language, Form::text};
  }

  /// The content of a `.kernel` file.
  static Source compiled(std::string content) {
    return {{}, std::move(content), Language::llvm, Form::compiled};
  }

  [[nodiscard]] bool is_text() const { return form_ == Form::text; }
  [[nodiscard]] bool is_compiled() const { return form_ == Form::compiled; }
  /// Of files only.
  [[nodiscard]] const std::vector<std::filesystem::path>& paths() const { return paths_; }
  /// What was given in memory.
  [[nodiscard]] const std::string& code() const { return code_; }
  /// Of text only.
  [[nodiscard]] Language language() const { return language_; }

 private:
  enum class Form : std::uint8_t { files, text, compiled };

  Source(std::vector<std::filesystem::path> paths, std::string code, Language language, Form form)
      : paths_(std::move(paths)), code_(std::move(code)), language_(language), form_(form) {}

  std::vector<std::filesystem::path> paths_;
  std::string code_;
  Language language_;
  Form form_;
};

/// How a source becomes a kernel. Name the members that you set: `{.entry = "median"}`.
struct KernelOptions {
  /// The function to call. May be empty where the source defines one function that isn't `static`.
  std::string entry{};
  /// How long the pointers are and which way they go, such as "x[n] out y[n-1]".
  std::string shapes{};
  /// A function whose returned pointer fills the entry's parameter of that type. It runs once in
  /// each slot, and its own arguments are given with `bind`.
  std::string setup{};
  /// Macros, each "NAME" or "NAME=VALUE".
  std::vector<std::string> defines{};
  /// More folders to search for headers.
  std::vector<std::filesystem::path> include_dirs{};
  /// Shared libraries on the workers, each a name such as "gsl" or an absolute path.
  std::vector<std::string> libraries{};
  /// Lets floating-point operations be fused and reordered, and maths functions be vectorised.
  bool fast_math = false;
  /// Honours OpenMP's pragmas. A task gets as many threads as its `threads` option says.
  bool openmp = false;
  /// A crash's report gives the file and line. The ID then depends on them too.
  bool debug = false;
  /// A level such as "x86-64-v3" that the source may assume. Only such workers get its tasks.
  std::string min_cpu{};

  bool operator==(const KernelOptions&) const = default;
};

}  // namespace kernelcast
