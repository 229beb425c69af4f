// The connections that others make to a depot: on its host, at its data port, and those that the
// scheduler passes on.
#pragma once

#include <map>
#include <optional>
#include <set>

#include <boost/asio/posix/stream_descriptor.hpp>

#include "store/link.hpp"
#include "wire/server.hpp"

namespace kernelcast::store {

/// Belongs to the depot's thread, once that runs.
class Reception final : public wire::Server::Listener {
 public:
  using Send = std::function<void(wire::PeerId peer, std::vector<Buffer> envelopes)>;

  /// `send` reaches the peers of somebody else's server, whose events that owner passes on.
  Reception(const Link::Setting& setting, Send send);
  ~Reception();

  /// Both throw an Error.
  void serve_host(const std::string& name);
  /// In place of somebody else's server. Returns the port's URLs.
  std::vector<std::string> serve_port(const wire::TcpAddress& address,
                                      const wire::KeyPair& member_keys, const std::string& name);

  void drop(wire::ValueId value);

  void on_envelope(wire::PeerId peer, const Bytes& envelope) override;
  void on_closed(wire::PeerId peer) override;

 private:
  // Credit keeps what waits for a peer far below congestion.
  void on_congestion(wire::PeerId /*peer*/, bool /*congested*/) override {}
  void on_quiet() override {}
  void accept();

  Link::Setting setting_;
  Send send_;
  boost::asio::posix::stream_descriptor listener_;
  boost::asio::steady_timer retry_timer_;
  std::optional<wire::Server> server_;
  std::set<std::shared_ptr<Link>> neighbours_;
  /// A link that has ended stays, and ignores its peer, until the connection closes.
  std::map<wire::PeerId, std::shared_ptr<Link>> peers_;
};

}  // namespace kernelcast::store
