// Every whole file is read here, so that none can take all memory.
#include "support/bounded_read.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/files.hpp"
#include "support/host.hpp"

namespace kernelcast {
namespace {

/// Of a pipe or a device, which may have no end.
constexpr std::uint64_t max_stream_bytes = std::uint64_t{1} << 30;
/// Up to here, it isn't worth asking how much memory there is.
constexpr std::uint64_t small_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t step_bytes = 4096;

void check_size(std::string_view name, std::uint64_t size_bytes, std::uint64_t max_bytes) {
  if (size_bytes > max_bytes) {
    throw LimitError(fmt::format("{} is larger than its limit of {} bytes", name, max_bytes));
  }
}

Buffer read_within(int fd, std::string_view name, std::uint64_t max_bytes) {
  struct stat status{};
  const bool sized = ::fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  const auto size_bytes = static_cast<std::uint64_t>(status.st_size);
  if (!sized) max_bytes = std::min(max_bytes, max_stream_bytes);
  if (!sized || size_bytes > small_bytes)
    max_bytes = std::min(max_bytes, available_memory_bytes() / 2);
  if (sized) check_size(name, size_bytes, max_bytes);

  Buffer content;
  // One byte more, so that the read which finds the end has room too.
  std::size_t room = sized ? size_bytes + 1 : step_bytes;
  while (true) {
    const std::size_t used = content.size();
    const ssize_t count = ::read(fd, content.extend(room), room);
    if (count < 0 && errno != EINTR) throw_errno(fmt::format("can't read {}", name));
    const auto received = static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    content.truncate(used + received);
    if (count == 0) return content;
    check_size(name, content.size(), max_bytes);
    room = received < room
               ? room - received
               : std::max(step_bytes, std::min(content.size(), max_bytes - content.size()));
  }
}

}  // namespace

Buffer read_all(int fd, std::string_view name) { return read_within(fd, name, UINT64_MAX); }

Buffer read_file(const std::filesystem::path& path) { return read_file_within(path, UINT64_MAX); }

Buffer read_file_within(const std::filesystem::path& path, std::uint64_t max_bytes) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno(fmt::format("can't read {}", path.string()));
  return read_within(file.get(), path.string(), max_bytes);
}

}  // namespace kernelcast
