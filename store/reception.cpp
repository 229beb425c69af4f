#include "store/reception.hpp"

#include "store/host_link.hpp"
#include "store/host_socket.hpp"
#include "support/log.hpp"

namespace kernelcast::store {
namespace {

class PeerLink final : public Link {
 public:
  PeerLink(const Setting& setting, wire::PeerId peer, const Reception::Send& send)
      : Link(setting, Exchange::Side::answering, Exchange::Medium::chunks, "a peer's depot"),
        peer_(peer),
        send_(send) {}

 private:
  void transmit(Buffer note, Blob /*blob*/) override {
    std::vector<Buffer> envelopes;
    envelopes.push_back(std::move(note));
    send_(peer_, std::move(envelopes));
  }

  wire::PeerId peer_;
  const Reception::Send& send_;
};

}  // namespace

Reception::Reception(const Link::Setting& setting, Send send)
    : setting_(setting), send_(std::move(send)), listener_(setting.io), retry_timer_(setting.io) {}

Reception::~Reception() = default;

void Reception::serve_host(const std::string& name) {
  listener_.assign(listen_on_host(name).release());
  accept();
}

std::vector<std::string> Reception::serve_port(const wire::TcpAddress& address,
                                               const wire::KeyPair& member_keys,
                                               const std::string& name) {
  server_.emplace(
      setting_.io, member_keys, member_keys.public_key, *this,
      wire::Server::Options{.role = "worker", .name = name, .linger = {}, .aligned = false});
  send_ = [this](wire::PeerId peer, std::vector<Buffer> envelopes) {
    server_->send(peer, std::move(envelopes));
  };
  return server_->listen(address);
}

void Reception::accept() {
  const auto again = [this](boost::system::error_code error) {
    if (!error) accept();
  };
  try {
    while (Descriptor socket = accept_on_host(listener_.native_handle())) {
      const auto link =
          std::make_shared<HostLink>(setting_, Exchange::Side::answering, std::move(socket));
      link->on_ended = [this, &ended = *link](const Link::Ending& /*ending*/) {
        neighbours_.erase(ended.shared_from_this());
      };
      neighbours_.insert(link);
      link->listen();
    }
    listener_.async_wait(boost::asio::posix::descriptor_base::wait_read, again);
  } catch (const std::exception& error) {
    log::debug("{}", error.what());
    retry_timer_.expires_after(std::chrono::milliseconds(100));
    retry_timer_.async_wait(again);
  }
}

void Reception::drop(wire::ValueId value) {
  for (const auto& [peer, link] : peers_) {
    if (!link->idle()) link->drop(value);
  }
}

void Reception::on_envelope(wire::PeerId peer, const Bytes& envelope) {
  // From here, the error has the server close the connection.
  if (server_) read_note(envelope.span());
  auto& link = peers_[peer];
  if (!link) {
    link = std::make_shared<PeerLink>(setting_, peer, send_);
    link->on_ended = [](const Link::Ending& ending) { log::warning("{}", ending.reason); };
  }
  link->receive(envelope.span());
}

void Reception::on_closed(wire::PeerId peer) {
  const auto entry = peers_.extract(peer);
  if (entry && !entry.mapped()->idle()) setting_.premises.on_moved();
}

}  // namespace kernelcast::store
