// A value that any process can still read is never overwritten.
#include <array>
#include <functional>

#include <catch2/catch.hpp>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blobs.hpp"
#include "support/process.hpp"

namespace kernelcast::testing {
namespace {

using namespace store;

constexpr std::size_t size = 4 * mib;

/// A message of one byte, with room for one descriptor.
struct Parcel {
  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{nullptr, 0, &part, 1, control.data(), control.size()};
};

void send_blob(int socket, const Blob& blob) {
  Parcel parcel;
  cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  const int file = blob.descriptor();
  std::memcpy(CMSG_DATA(header), &file, sizeof file);
  REQUIRE(::sendmsg(socket, &parcel.message, 0) == 1);
}

Blob receive_blob(int socket) {
  Parcel parcel;
  int file = -1;
  if (::recvmsg(socket, &parcel.message, 0) == 1)
    std::memcpy(&file, CMSG_DATA(CMSG_FIRSTHDR(&parcel.message)), sizeof file);
  return {Descriptor(file), size};
}

/// Tells the other end that this one has come so far, and waits until it has too.
bool meet(int socket) {
  char byte = 0;
  return ::send(socket, &byte, 1, MSG_NOSIGNAL) == 1 && ::recv(socket, &byte, 1, 0) == 1;
}

/// A forked process that does `work` with its end of a socket.
class Child {
 public:
  explicit Child(const std::function<bool(int socket)>& work) {
    auto [here, there] = socket_pair(SOCK_SEQPACKET);
    pid_ = ::fork();
    if (pid_ == 0) {
      here.reset();
      try {
        ::_exit(work(there.get()) ? 0 : 1);
      } catch (...) {
        ::_exit(2);
      }
    }
    socket_ = std::move(here);
  }

  [[nodiscard]] int socket() const { return socket_.get(); }

  [[nodiscard]] bool succeeds() const {
    int status = -1;
    return ::waitpid(pid_, &status, 0) == pid_ && status == 0;
  }

 private:
  pid_t pid_;
  Descriptor socket_;
};

struct Maker {
  /// Makes more values of that size, and says whether one went where the first was.
  bool reuses() {
    for (int count = 0; count < 3; ++count) later.push_back(blob_of(pool, size, 'z'));
    return std::ranges::any_of(later, [&](const Blob& blob) { return inode_of(blob) == first; });
  }

  Blob make_first() {
    Blob blob = blob_of(pool, size, 'a');
    first = inode_of(blob);
    return blob;
  }

  SegmentPool pool{64 * mib};
  ino_t first = 0;
  std::vector<Blob> later;
};

std::shared_ptr<const std::byte> mapping_of(const Blob& blob, bool privately) {
  if (privately) return blob.map_private();
  const auto bytes = std::make_shared<Bytes>(blob.map());
  return {bytes, bytes->data()};
}

TEST_CASE_METHOD(Maker, "A value that another process maps is kept until that process ends") {
  const bool privately = GENERATE(false, true);
  const bool trimmed = GENERATE(false, true);
  const Child reader([&](int socket) {
    const auto mapped = mapping_of(receive_blob(socket), privately);
    const bool has_mapped = meet(socket);
    return has_mapped && meet(socket) && is_all({mapped.get(), size}, 'a');
  });
  send_blob(reader.socket(), make_first());
  REQUIRE(meet(reader.socket()));
  CHECK_FALSE(reuses());
  if (trimmed) pool.trim();
  REQUIRE(meet(reader.socket()));
  CHECK(reader.succeeds());
  CHECK(reuses() == !trimmed);
}

TEST_CASE_METHOD(Maker, "A value is kept for a child that inherited its mapping") {
  auto mapped = mapping_of(make_first(), GENERATE(false, true));
  const Child heir([&](int socket) { return meet(socket) && is_all({mapped.get(), size}, 'a'); });
  mapped.reset();
  CHECK_FALSE(reuses());
  REQUIRE(meet(heir.socket()));
  CHECK(heir.succeeds());
  CHECK(reuses());
}

TEST_CASE_METHOD(Maker, "A value is kept while it is on its way through a socket") {
  auto [sending, receiving] = socket_pair(SOCK_SEQPACKET);
  const Child reader([from = receiving.get()](int socket) {
    return meet(socket) && is_all(receive_blob(from).map().span(), 'a');
  });
  send_blob(sending.get(), make_first());
  CHECK_FALSE(reuses());
  REQUIRE(meet(reader.socket()));
  CHECK(reader.succeeds());
  CHECK(reuses());
}

TEST_CASE_METHOD(Maker, "A forked child neither maps nor uses nor frees its parent's segments") {
  make_first();
  SegmentSink sink(pool);
  std::byte* const written = sink.extend(size);
  const Child child([&](int socket) {
#ifdef __SANITIZE_THREAD__  // After a fork it maps memory of its own, which may fill the hole.
    const bool unmapped = true;
#else
    const bool unmapped = ::msync(written, 1, MS_ASYNC) != 0;
#endif
    const bool apart = meet(socket) && !reuses();
    pool.trim();
    std::destroy_at(&sink);
    return unmapped && apart;
  });
  std::memset(written, 'b', size);
  REQUIRE(meet(child.socket()));
  CHECK(child.succeeds());
  const Blob blob = sink.seal();
  CHECK(inode_of(blob) == first);
  CHECK(is_all(blob.map().span(), 'b'));
}

TEST_CASE_METHOD(Maker, "A forked child leaves its parent's spare segments alone") {
  make_first();
  CHECK(Child([&](int /*socket*/) { return !reuses(); }).succeeds());
  CHECK(reuses());
}

}  // namespace
}  // namespace kernelcast::testing
