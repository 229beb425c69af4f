#include "wire/host_watch.hpp"

#include <optional>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <zmq.hpp>

namespace kernelcast::wire {
namespace {

std::optional<tcp_info> info_of(int socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return std::nullopt;
  return info;
}

}  // namespace

HostWatch::HostWatch(zmq::message_t& message) {
  const int socket = zmq_msg_get(message.handle(), ZMQ_SRCFD);
  if (info_of(socket)) socket_ = socket;
}

bool HostWatch::unanswered_for(std::chrono::milliseconds limit) const {
  constexpr unsigned slowest_answer_ms = 1000;
  const auto info = info_of(socket_);
  if (!info || std::chrono::milliseconds(info->tcpi_last_ack_recv) < limit) return false;
  // A host with no room answers each try, but the tries come to be minutes apart.
  const bool data_ignored = info->tcpi_retransmits > 1 &&
                            info->tcpi_last_data_sent >= slowest_answer_ms &&
                            info->tcpi_last_data_sent < info->tcpi_last_ack_recv;
  return data_ignored || info->tcpi_probes > 1;
}

}  // namespace kernelcast::wire
