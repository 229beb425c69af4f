#include "store/blob.hpp"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "store/mapping.hpp"

namespace kernelcast::store {

struct Blob::State {
  Descriptor file;
  std::uint64_t size_bytes = 0;
  bool in_memory = false;
};

Blob::Blob(Descriptor file, std::uint64_t size_bytes) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw FormatError("a value's descriptor is no file's");
  }
  if (static_cast<std::uint64_t>(status.st_size) < size_bytes) {
    throw FormatError(
        fmt::format("a value of {} bytes is in a file of only {}", size_bytes, status.st_size));
  }
  // Only files in memory have seals.
  const bool in_memory = ::fcntl(file.get(), F_GET_SEALS) >= 0;
  state_ = std::make_shared<const State>(State{std::move(file), size_bytes, in_memory});
}

std::uint64_t Blob::size() const { return state_ ? state_->size_bytes : 0; }

int Blob::descriptor() const { return state_ ? state_->file.get() : -1; }

bool Blob::in_memory() const { return state_ && state_->in_memory; }

Bytes Blob::map() const { return map_to_read(descriptor(), size()); }

std::shared_ptr<std::byte> Blob::map_private() const {
  const std::size_t length = std::max<std::size_t>(size(), 1);
  return {map_file(descriptor(), length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE),
          [length](std::byte* start) { ::munmap(start, length); }};
}

}  // namespace kernelcast::store
