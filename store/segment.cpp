#include "store/segment.hpp"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/mapping.hpp"

namespace kernelcast::store {
namespace {

// Older C libraries lack the names, and older systems answer EINVAL.
constexpr int advice_populate_write = 23;
constexpr int advice_collapse = 25;

constexpr std::string_view making = "find shared memory for";

/// Sets the file's length to `wanted_bytes`, or as near as is allowed, and returns it.
std::size_t lengthen(int file, std::size_t needed_bytes, std::size_t wanted_bytes) {
  // To pass this limit is a fatal signal, even for a file in memory.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const std::size_t length = std::min<std::size_t>(round_up(wanted_bytes, page_bytes()),
                                                   limit.rlim_cur & ~(page_bytes() - 1));
  errno = EFBIG;
  if (length < needed_bytes || ::ftruncate(file, static_cast<off_t>(length)) != 0) {
    throw_shortage(making, needed_bytes);
  }
  return length;
}

}  // namespace

Segment::Segment(std::size_t size_bytes)
    : file_(::memfd_create("kernelcast-value", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  if (!file_ || ::fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0 ||
      ::fchmod(file_.get(), S_IRUSR) != 0) {
    throw_shortage(making, size_bytes);
  }
  mapped_bytes_ = lengthen(file_.get(), size_bytes, std::max<std::size_t>(size_bytes, 1));
  data_ = map_file(file_.get(), mapped_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED);
  ::madvise(data_, mapped_bytes_, MADV_DONTFORK);
}

Segment::~Segment() {
  if (inherited()) return;
  ::munmap(data_, mapped_bytes_);
  if (unread()) free_pages_from(0);
}

void Segment::widen(std::size_t size_bytes) {
  const std::size_t length =
      lengthen(file_.get(), size_bytes, std::max(size_bytes, 2 * mapped_bytes_));
  std::byte* const place = reserve_addresses(length);
  if (::mremap(data_, mapped_bytes_, length, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
    ::munmap(place, length);
    errno = ENOMEM;
    throw_shortage("map", size_bytes);
  }
  data_ = place;
  mapped_bytes_ = length;
}

void Segment::fill(std::size_t size_bytes) {
  if (size_bytes <= filled_bytes_) return;
  if (size_bytes > mapped_bytes_) widen(size_bytes);
  // A value that grows bit by bit gets a whole huge page at a time, once it is worth one.
  const std::size_t step = size_bytes > huge_page_bytes ? huge_page_bytes : page_bytes();
  const std::size_t end =
      std::min(mapped_bytes_,
               round_up(std::max(size_bytes, std::min(2 * filled_bytes_, huge_page_bytes)), step));
  const std::size_t huge_begin = round_up(filled_bytes_, huge_page_bytes);
  const std::size_t huge_end = end & ~(huge_page_bytes - 1);
  if (huge_begin < huge_end && fill_huge(huge_begin, huge_end)) {
    fill_small(filled_bytes_, huge_begin);
    fill_small(huge_end, end);
  } else {
    fill_small(filled_bytes_, end);
  }
  filled_bytes_ = end;
}

void Segment::fill_briefly(std::size_t size_bytes) {
  if (size_bytes <= filled_bytes_) return;
  if (size_bytes > mapped_bytes_) widen(size_bytes);
  const std::size_t end = round_up(size_bytes, page_bytes());
  fill_small(filled_bytes_, end);
  filled_bytes_ = end;
}

/// Few hosts give shared memory huge pages unasked, but most will make one around a small page.
bool Segment::fill_huge(std::size_t from, std::size_t to) {
  for (std::size_t offset = from; offset < to; offset += huge_page_bytes) {
    if (::fallocate(file_.get(), 0, static_cast<off_t>(offset), 1) != 0) return false;
  }
  return ::madvise(data_ + from, to - from, advice_collapse) == 0;
}

void Segment::fill_small(std::size_t from, std::size_t to) {
  if (from == to || ::madvise(data_ + from, to - from, advice_populate_write) == 0) return;
  // Without pages, a write would be a fatal signal.
  while (::fallocate(file_.get(), 0, static_cast<off_t>(from), static_cast<off_t>(to - from)) !=
         0) {
    if (errno == EINTR) continue;
    free_pages_from(filled_bytes_);
    errno = ENOMEM;
    throw_shortage(making, to);
  }
}

void Segment::free_pages_from(std::size_t offset) {
  ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(mapped_bytes_ - offset));
}

Blob Segment::seal(std::size_t size_bytes) {
  if (const std::size_t end = round_up(size_bytes, page_bytes()); end < filled_bytes_) {
    free_pages_from(end);
    filled_bytes_ = end;
  }
  Descriptor reader = reopen_to_read(file_.get());
  if (!reader || ::flock(reader.get(), LOCK_SH | LOCK_NB) != 0 ||
      ::mprotect(data_, mapped_bytes_, PROT_READ) != 0) {
    throw_shortage("share", size_bytes);
  }
  unread_ = false;
  return {std::move(reader), size_bytes};
}

bool Segment::unread() {
  if (!unread_ && ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) {
    ::flock(file_.get(), LOCK_UN);
    unread_ = true;
  }
  return unread_;
}

void Segment::reclaim() {
  if (::mprotect(data_, mapped_bytes_, PROT_READ | PROT_WRITE) != 0) {
    throw_shortage(making, filled_bytes_);
  }
}

}  // namespace kernelcast::store
