// Where things are written: results to standard output or a file, and messages to standard error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace kernelcast::cli {

/// Makes a reader that goes away an error to handle rather than a signal, and keeps other files
/// from taking the number of a standard stream that is closed.
void prepare_streams();

/// To standard output. Stops quietly if its reader has gone, as `head` does; throws otherwise.
void print(std::string_view text);

/// A line on standard error, with the program's name before it and no control characters in it.
void say(std::string_view message);

/// What tasks printed, as it is, on standard error. Ends its last line if need be.
void show_printed(std::string_view text);

enum class Format : std::uint8_t { csv, json, npy };

/// By the ending. Throws an ArgumentError for any other.
Format format_of(const std::filesystem::path& path);

/// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& path);

/// A file that is checked before the work and replaced after it, all at once.
class OutputFile {
 public:
  /// Throws an Error if it can't be written. Changes nothing.
  explicit OutputFile(const std::filesystem::path& path);

  /// An existing file keeps its permissions, and a link to one stays a link.
  void write(std::string_view content) const;

 private:
  std::filesystem::path target_;
};

}  // namespace kernelcast::cli
