#include "cli/output.hpp"

#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/text.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"

namespace kernelcast::cli {
namespace {

namespace fs = std::filesystem;

/// False with `errno` set if it fails. The stream may have been left non-blocking by its owner.
bool write_stream(int fd, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(fd, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd room{fd, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

void prepare_streams() {
  // Unlike SIG_IGN, a handler is not handed down to the programs that this one starts.
  std::signal(SIGPIPE, [](int) {});
  std::signal(SIGXFSZ, [](int) {});
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

void print(std::string_view text) {
  if (!write_stream(STDOUT_FILENO, text) && errno != EPIPE) {
    throw_errno("can't write to standard output");
  }
}

void say(std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  write_stream(STDERR_FILENO, fmt::format("kernelcast: {}\n", printable(message, "\n\t")));
}

std::string ending_of(const fs::path& path) { return lower_case(path.extension().string()); }

void show_printed(std::string_view text) {
  if (text.empty()) return;
  write_stream(STDERR_FILENO, text);
  if (!text.ends_with('\n')) write_stream(STDERR_FILENO, "\n");
}

Format format_of(const fs::path& path) {
  const std::string ending = ending_of(path);
  if (ending == ".csv") return Format::csv;
  if (ending == ".json") return Format::json;
  if (ending == ".npy") return Format::npy;
  throw ArgumentError(
      fmt::format("can't write {}: its name must end in .npy, .csv or .json", path.string()));
}

OutputFile::OutputFile(const fs::path& path) : target_(follow_links(path)) {
  const std::string problem = fmt::format("can't write {}", path.string());
  struct stat status{};
  const bool exists = ::stat(target_.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) throw ArgumentError(problem + ": it is a folder");
  if (exists ? ::access(target_.c_str(), W_OK) != 0 : errno != ENOENT) throw_errno(problem);
  if (exists && !S_ISREG(status.st_mode)) return;

  // Only making a file shows for sure that the folder takes one.
  std::string probe = target_.parent_path() / ".kernelcast-XXXXXX";
  if (!Descriptor(::mkostemp(probe.data(), O_CLOEXEC))) throw_errno(problem);
  ::unlink(probe.c_str());
}

void OutputFile::write(std::string_view content) const {
  struct stat status{};
  if (::stat(target_.c_str(), &status) != 0) {
    replace_file(target_, bytes_of(content));
  } else if (S_ISREG(status.st_mode)) {
    const mode_t mode = status.st_mode & ACCESSPERMS;
    replace_file(target_, bytes_of(content), mode);
    ::chmod(target_.c_str(), mode);  // The umask may have taken some away.
  } else {
    const Descriptor pipe(::open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!pipe) throw_errno(fmt::format("can't write {}", target_.string()));
    write_all(pipe.get(), bytes_of(content), target_.string());
  }
}

}  // namespace kernelcast::cli
