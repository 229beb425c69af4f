#include "worker/shared_memory.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast::worker {
namespace {

std::size_t size_of_file(int fd) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) throw_errno("can't measure shared memory");
  return static_cast<std::size_t>(status.st_size);
}

[[noreturn]] void throw_no_memory(std::size_t size_bytes) {
  const std::string reason = std::generic_category().message(errno);
  throw LimitError(
      fmt::format("the worker can't get {} bytes of shared memory: {}", size_bytes, reason));
}

}  // namespace

Descriptor shared_file(const std::string& label, std::size_t size_bytes) {
  Descriptor file = memory_file(label);
  if (::ftruncate(file.get(), static_cast<off_t>(size_bytes)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    throw_no_memory(size_bytes);
  }
  return file;
}

void release_pages(const Descriptor& file, std::size_t kept_bytes, std::size_t size_bytes) {
  if (size_bytes <= kept_bytes) return;
  ::fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(kept_bytes), static_cast<off_t>(size_bytes - kept_bytes));
}

Mapping::Mapping(const Descriptor& file, Access access)
    : fd_(file.get()), size_(size_of_file(fd_)) {
  const int protection = access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ;
  void* address = ::mmap(nullptr, size_, protection, MAP_SHARED, fd_, 0);
  if (address == MAP_FAILED) throw_no_memory(size_);
  // A process that a kernel forks must not write to the results of later tasks.
  if (access == Access::write) ::madvise(address, size_, MADV_DONTFORK);
  data_ = static_cast<std::byte*>(address);
}

Mapping::~Mapping() { ::munmap(data_, size_); }

std::size_t Mapping::follow_file() {
  const std::size_t size = size_of_file(fd_);
  void* address = ::mremap(data_, size_, size, MREMAP_MAYMOVE);
  if (address == MAP_FAILED) throw_no_memory(size);
  data_ = static_cast<std::byte*>(address);
  return size_ = size;
}

SharedSink::SharedSink(const Descriptor& file)
    : fd_(file.get()), mapping_(file, Mapping::Access::write) {
  data_ = mapping_.data();
  capacity_ = mapping_.size();
}

void SharedSink::grow(std::size_t capacity) {
  capacity = std::max({round_up(capacity, std::size_t{1} << 16), 2 * capacity_, size_of_file(fd_)});
  if (::ftruncate(fd_, static_cast<off_t>(capacity)) != 0) throw_no_memory(capacity);
  mapping_.cover(capacity);
  data_ = mapping_.data();
  capacity_ = mapping_.size();
}

}  // namespace kernelcast::worker
