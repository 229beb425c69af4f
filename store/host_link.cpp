#include "store/host_link.hpp"

#include <boost/asio/post.hpp>
#include <sys/socket.h>

#include "store/host_socket.hpp"

namespace kernelcast::store {
namespace {

using Waits = boost::asio::posix::descriptor_base;

/// Notes taken in one go, before other links get their turn.
constexpr int burst_notes = 64;

}  // namespace

HostLink::HostLink(const Setting& setting, Exchange::Side side, Descriptor socket)
    : Link(setting, side, Exchange::Medium::descriptors, "the process on this host"),
      side_(side),
      socket_(setting.io, socket.get()),
      retry_timer_(setting.io) {
  socket.release();
}

// Closing alone tells the peer nothing while a forked child has a copy of the socket.
HostLink::~HostLink() { ::shutdown(socket_.native_handle(), SHUT_RDWR); }

void HostLink::listen() {
  boost::asio::post(socket_.get_executor(),
                    [handler = while_open([this] { read(); })] { handler({}); });
}

void HostLink::read() {
  Buffer note;
  for (int count = 0; count < burst_notes; ++count) {
    paused_ = side_ == Exchange::Side::answering && !unsent_.empty();
    if (paused_ || ended()) return;
    Descriptor file;
    const Passed passed =
        receive_datagram(socket_.native_handle(), sizeof(NoteHead) + max_reason_bytes, note, file);
    if (passed == Passed::not_yet) {
      return socket_.async_wait(Waits::wait_read, while_open([this] { read(); }));
    }
    if (passed != Passed::yes)
      return end("lost the process on this host: it closed the connection");
    receive(note.span(), std::move(file));
  }
  listen();
}

void HostLink::transmit(Buffer note, Blob blob) {
  unsent_.emplace_back(std::move(note), std::move(blob));
  if (unsent_.size() == 1) write();
}

void HostLink::write() {
  while (!unsent_.empty()) {
    const auto& [note, blob] = unsent_.front();
    const Passed passed =
        send_datagram(socket_.native_handle(), note.span(), blob ? blob.descriptor() : -1);
    if (passed == Passed::not_yet) {
      return socket_.async_wait(Waits::wait_write, while_open([this] { write(); }));
    }
    if (passed == Passed::short_of_room) {
      retry_timer_.expires_after(std::chrono::milliseconds(10));
      return retry_timer_.async_wait(while_open([this] { write(); }));
    }
    if (passed == Passed::peer_gone)
      return end("lost the process on this host: it closed the connection");
    unsent_.pop_front();
  }
  if (std::exchange(paused_, false)) listen();
}

}  // namespace kernelcast::store
