// A link to a process of the same host, which passes descriptors and so moves no bytes.
#pragma once

#include <deque>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "store/link.hpp"

namespace kernelcast::store {

class HostLink final : public Link {
 public:
  HostLink(const Setting& setting, Exchange::Side side, Descriptor socket);
  ~HostLink() override;

  /// Reads from now on. To be called once a `std::shared_ptr` owns it.
  void listen();

 private:
  void transmit(Buffer note, Blob blob) override;
  void read();
  void write();

  Exchange::Side side_;
  boost::asio::posix::stream_descriptor socket_;
  boost::asio::steady_timer retry_timer_;
  std::deque<std::pair<Buffer, Blob>> unsent_;
  /// A peer that doesn't read its answers is not read either, which bounds `unsent_`.
  bool paused_ = false;
};

}  // namespace kernelcast::store
