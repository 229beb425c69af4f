// The file that -o names, for the results of `run`, `map` and `jobs`.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/output.hpp"

namespace kernelcast::cli {

/// A file for results, whose name and place are checked before any work is done.
class ResultFile {
 public:
  explicit ResultFile(const std::string& path) : format_(format_of(path)), file_(path) {}

  static std::optional<ResultFile> at(const std::optional<std::string>& path) {
    return path ? std::optional(ResultFile(*path)) : std::nullopt;
  }

  [[nodiscard]] Format format() const { return format_; }

  /// If the content can't be made or written, says why and returns false. The caller then prints
  /// the results, so that the work is not lost.
  [[nodiscard]] bool save(const std::function<std::string()>& content) const {
    try {
      file_.write(content());
      return true;
    } catch (const Error& error) {
      say(std::string(error.what()) + "\n  the results go to standard output instead");
      return false;
    }
  }

 private:
  Format format_;
  OutputFile file_;
};

}  // namespace kernelcast::cli
