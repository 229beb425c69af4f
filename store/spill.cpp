#include "store/spill.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "store/mapping.hpp"
#include "store/segments.hpp"
#include "support/failure.hpp"
#include "support/origin.hpp"

namespace kernelcast::store {

struct Bundle {
  Descriptor file;
  std::uint64_t end = 0;  ///< Only the Spiller's thread uses it.
  Origin origin;
};

namespace {

/// At most two of these are in the page cache: one on its way to the disk, and the next.
constexpr std::size_t chunk_bytes = 8 << 20;
/// Offsets are never used again, so a file is left before it could grow too long.
constexpr std::uint64_t most_bundle_bytes = std::uint64_t{64} << 30;

/// Calls `pread` or `pwrite` until all is moved. False, with `errno` set, if that fails.
template <class Transfer, class Byte>
bool transfer_all(Transfer transfer, int file, std::span<Byte> bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = transfer(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) errno = EIO;
    if (count <= 0) return false;
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
  return true;
}

/// Waits until the range is written, and drops it from the page cache.
bool settle(int file, std::uint64_t from, std::uint64_t to) {
  if (from == to) return true;
  const auto offset = static_cast<off_t>(from);
  const auto length = static_cast<off_t>(round_up(to - from, page_bytes()));
  const int wait = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (::sync_file_range(file, offset, length, wait) != 0 && ::fdatasync(file) != 0) return false;
  ::posix_fadvise(file, offset, length, POSIX_FADV_DONTNEED);
  return true;
}

}  // namespace

Bundled::~Bundled() {
  if (bundle_->origin.forked()) return;
  ::fallocate(bundle_->file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(offset_), static_cast<off_t>(round_up(size_bytes_, page_bytes())));
}

Blob Bundled::read() const {
  SegmentPool pool(0);
  SegmentSink sink(pool);
  const std::span room(sink.extend(size_bytes_), size_bytes_);
  if (!transfer_all(::pread, bundle_->file.get(), room, offset_)) {
    throw_shortage("read back", size_bytes_);
  }
  return sink.seal();
}

void Spiller::fail() const {
  throw_errno(fmt::format("can't spill values to {}", folder_.string()));
}

Descriptor Spiller::new_file() const {
  std::error_code ignored;
  if (std::filesystem::create_directories(folder_, ignored)) {
    std::filesystem::permissions(folder_, std::filesystem::perms::owner_all, ignored);
  }
  Descriptor file(::open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR));
  if (file) return file;
  // Network file systems make no file without a name.
  std::string name = folder_ / "kernelcast-spill-XXXXXX";
  file.reset(::mkostemp(name.data(), O_CLOEXEC));
  if (!file || ::unlink(name.c_str()) != 0) fail();
  return file;
}

void Spiller::copy(const Blob& blob, int file, std::uint64_t offset) const {
  const Bytes bytes = blob.map();
  std::uint64_t settled = offset;
  for (ByteSpan rest = bytes.span(); !rest.empty();) {
    if (*stopping_) throw Error("the process is ending");
    const ByteSpan chunk = rest.first(std::min(rest.size(), chunk_bytes));
    if (!transfer_all(::pwrite, file, chunk, offset)) fail();
    ::sync_file_range(file, static_cast<off_t>(offset), std::ssize(chunk), SYNC_FILE_RANGE_WRITE);
    if (!settle(file, settled, offset)) fail();
    settled = offset;
    offset += chunk.size();
    rest = rest.subspan(chunk.size());
  }
  if (!settle(file, settled, offset)) fail();
}

Blob Spiller::write_alone(const Blob& blob) {
  const Descriptor file = new_file();
  copy(blob, file.get(), 0);
  Descriptor reader = reopen_to_read(file.get());
  if (!reader) fail();
  return {std::move(reader), blob.size()};
}

std::shared_ptr<const Bundled> Spiller::write_bundled(const Blob& blob) {
  std::shared_ptr<Bundle> bundle = bundle_.lock();
  if (!bundle || bundle->end >= most_bundle_bytes) {
    bundle_ = bundle = std::make_shared<Bundle>(Bundle{new_file()});
  }
  const std::uint64_t offset = bundle->end;
  bundle->end += round_up(blob.size(), page_bytes());
  // Made first, so that a write that fails gives its room back.
  auto bundled = std::make_shared<const Bundled>(bundle, offset, blob.size());
  copy(blob, bundle->file.get(), offset);
  return bundled;
}

}  // namespace kernelcast::store
