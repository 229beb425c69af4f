#include "wire/server.hpp"

#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>

#include "support/hash.hpp"
#include "support/log.hpp"
#include "wire/burst.hpp"
#include "wire/frames.hpp"
#include "wire/peer_watch.hpp"
#include "wire/router.hpp"

namespace kernelcast::wire {
namespace {

constexpr std::size_t congested_bytes = 64 * mebibyte;

struct Peer {
  std::string identity;
  std::uint64_t epoch = 0;
  PeerWatch watch;
  Reassembly incoming;
  Backlog backlog;
  bool congested = false;
};

}  // namespace

class Server::Implementation {
 public:
  Implementation(boost::asio::io_context& io, KeyPair keys, const std::string& member_public_key,
                 Listener& listener, Options options)
      : options_(std::move(options)),
        listener_(listener),
        router_(io, std::move(keys), member_public_key, options_.linger,
                [this] { start_probing(); }),
        retry_timer_(io, [this] { settle(); }),
        probe_timer_(io),
        ticker_(io, [this] { on_tick(); }) {
    socket_.watch([this] { receive(); });
  }

  Router& router() { return router_; }

  void send(PeerId id, std::vector<Buffer> envelopes) {
    const auto found = peers_.find(id);
    if (found == peers_.end()) return;
    for (auto& envelope : envelopes) found->second.backlog.push(std::move(envelope));
    const bool all_sent = send_backlog(found->second) == Sent::yes;
    // The listener is in the middle of a call, so it hears of any trouble afterwards.
    if (!all_sent && unsettled_.insert(id).second) retry_timer_.schedule();
    socket_.recheck();
  }

  void expect_heartbeats(PeerId id) {
    const auto found = peers_.find(id);
    if (found == peers_.end()) return;
    found->second.watch.expect_heartbeats();
    start_ticks();
  }

 private:
  void receive() {
    zmq::message_t identity;
    zmq::message_t message;
    for (Burst burst; !burst.is_over() && socket_.receive(identity);) {
      if (!socket_.receive(message)) continue;
      burst.add(message.size());
      ++frames_since_tick_;
      const bool one_part = !message.more();
      while (message.more()) socket_.receive(message);
      if (Authenticator::admitted(message)) on_message(identity.to_string(), message, one_part);
    }
    listener_.on_quiet();
  }

  void on_message(const std::string& identity, zmq::message_t& message, bool one_part) {
    const auto known = ids_.find(identity);
    const auto id = known == ids_.end() ? std::nullopt : std::optional(known->second);
    try {
      if (!one_part) throw FormatError("a message has more than one frame");
      const Frame frame = read_frame(message);
      if (frame.head.version != protocol_version) {
        throw FormatError(fmt::format("the {} speaks protocol version {}, and this peer {}",
                                      options_.role, protocol_version, frame.head.version));
      }
      if (id) {
        on_frame(*id, frame, message);
      } else if (frame.head.kind == FrameKind::open) {
        accept(identity, text_of(frame.content), HostWatch(message));
      } else {
        send_reason(identity, FrameKind::dismiss,
                    "it has given this connection up, or was restarted");
      }
    } catch (const Error& error) {
      send_reason(identity, FrameKind::refuse, error.what());
      if (id) {
        log::warning("closed a connection: {}", error.what());
        close(*id);
      }
    }
  }

  void accept(const std::string& identity, std::string_view name, HostWatch host) {
    if (!name.empty() && name != options_.name) {
      throw ClusterError(fmt::format("another {} listens there", options_.role));
    }
    const std::uint64_t epoch = random_u64();
    const auto limit_ms = static_cast<std::uint64_t>(options_.silence_limit.count());
    auto frame = make_frame({.kind = FrameKind::accept, .epoch = epoch},
                            std::as_bytes(std::span(&limit_ms, 1)));
    if (router_.send(identity, frame) != Sent::yes) return;
    const PeerId id{++accepted_};
    ids_.emplace(identity, id);
    peers_.emplace(id,
                   Peer{identity, epoch, {host, options_.silence_limit, options_.greeting_limit}});
    start_ticks();
  }

  void on_frame(PeerId id, const Frame& frame, zmq::message_t& message) {
    Peer& peer = peers_.at(id);
    const bool heartbeat = frame.head.kind == FrameKind::heartbeat;
    if ((!heartbeat && frame.head.kind != FrameKind::data) || frame.head.epoch != peer.epoch) {
      throw FormatError("a frame is of the wrong kind or from another epoch");
    }
    if (peer.watch.on_frame(heartbeat)) {
      send_probe(peer);
      if (peer.watch.needs_ticks()) start_ticks();
    }
    if (heartbeat) return;
    const auto envelope =
        options_.aligned ? peer.incoming.add(frame) : peer.incoming.adopt(message);
    if (!envelope) return;
    peer.watch.on_envelope();
    listener_.on_envelope(id, *envelope);
  }

  void start_ticks() {
    if (!ticker_.running()) ticker_.start(Silence::tick_for(options_.silence_limit));
  }

  void on_tick() {
    // ZeroMQ gives the peers turns. One that hasn't had its turn may well have spoken.
    if (frames_since_tick_ < peers_.size() && socket_.readable()) return socket_.recheck();
    frames_since_tick_ = 0;
    std::vector<std::pair<PeerId, std::string>> silent;
    bool needed = false;
    for (auto& [id, peer] : peers_) {
      needed = needed || peer.watch.needs_ticks();
      peer.watch.on_tick();
      if (auto reason = peer.watch.why_given_up()) silent.emplace_back(id, std::move(*reason));
    }
    if (!needed) ticker_.stop();
    for (const auto& [id, reason] : silent) {
      log::warning("gave up a connection: {}", reason);
      send_reason(peers_.at(id).identity, FrameKind::dismiss,
                  "it gave this connection up: " + reason);
      close(id);
    }
    if (!silent.empty()) listener_.on_quiet();
    socket_.recheck();
  }

  /// If there is no room for it, the peer's next frame is answered with a `dismiss`.
  void send_reason(const std::string& identity, FrameKind kind, std::string_view reason) {
    // It may quote the peer, who would hang up on a frame that is too long.
    auto frame = make_frame({.kind = kind}, bytes_of(reason.substr(0, max_fragment_bytes)));
    router_.send(identity, frame);
  }

  Sent send_probe(const Peer& peer) {
    auto probe = make_frame({.kind = FrameKind::probe, .epoch = peer.epoch});
    return router_.send(peer.identity, probe);
  }

  Sent send_backlog(Peer& peer) {
    for (; !peer.backlog.empty(); peer.backlog.pop()) {
      const Sent sent = router_.send(peer.identity, peer.backlog.front(peer.epoch));
      if (sent != Sent::yes) return sent;
      retry_timer_.made_progress();
    }
    return Sent::yes;
  }

  /// Tries again for the peers whose sends found no room or no peer.
  void settle() {
    for (const PeerId id : std::exchange(unsettled_, {})) {
      Peer& peer = peers_.at(id);
      const Sent sent = send_backlog(peer);
      if (sent == Sent::peer_gone) {
        close(id);
        continue;
      }
      if (sent == Sent::no_room) unsettled_.insert(id);
      const bool congested = peer.backlog.size_bytes() > congested_bytes;
      if (std::exchange(peer.congested, congested) != congested) {
        listener_.on_congestion(id, congested);
      }
    }
    if (!unsettled_.empty()) retry_timer_.schedule();
    listener_.on_quiet();
    socket_.recheck();
  }

  // ZeroMQ says that somebody left, but not who, and says it before the socket itself knows. So
  // everyone is probed, a few times.
  void start_probing() {
    constexpr int rounds = 4;
    if (std::exchange(probes_left_, rounds) == 0) probe_after(std::chrono::milliseconds(5));
  }

  void probe_after(std::chrono::milliseconds pause) {
    probe_timer_.expires_after(pause);
    probe_timer_.async_wait([this](boost::system::error_code error) {
      if (error) return;
      std::vector<PeerId> gone;
      for (const auto& [id, peer] : peers_) {
        if (send_probe(peer) == Sent::peer_gone) gone.push_back(id);
      }
      for (const PeerId id : gone) close(id);
      listener_.on_quiet();
      socket_.recheck();
      if (--probes_left_ > 0) probe_after(std::chrono::milliseconds(probes_left_ > 1 ? 50 : 500));
    });
  }

  void close(PeerId id) {
    ids_.erase(peers_.at(id).identity);
    peers_.erase(id);
    unsettled_.erase(id);
    listener_.on_closed(id);
  }

  Options options_;
  Listener& listener_;
  Router router_;
  Socket& socket_ = router_.socket();
  RetryTimer retry_timer_;
  boost::asio::steady_timer probe_timer_;
  int probes_left_ = 0;
  Ticker ticker_;
  std::size_t frames_since_tick_ = 0;
  std::uint64_t accepted_ = 0;
  std::unordered_map<std::string, PeerId> ids_;
  std::unordered_map<PeerId, Peer> peers_;
  std::unordered_set<PeerId> unsettled_;
};

Server::Server(boost::asio::io_context& io, const KeyPair& keys,
               const std::string& member_public_key, Listener& listener)
    : Server(io, keys, member_public_key, listener, {}) {}

Server::Server(boost::asio::io_context& io, const KeyPair& keys,
               const std::string& member_public_key, Listener& listener, Options options)
    : implementation_(std::make_unique<Implementation>(io, keys, member_public_key, listener,
                                                       std::move(options))) {}

Server::~Server() = default;

std::string Server::listen(const std::filesystem::path& socket_path) {
  return implementation_->router().listen(socket_path);
}

std::vector<std::string> Server::listen(const TcpAddress& address) {
  return implementation_->router().listen(address);
}

void Server::send(PeerId peer, std::vector<Buffer> envelopes) {
  implementation_->send(peer, std::move(envelopes));
}

void Server::expect_heartbeats(PeerId peer) { implementation_->expect_heartbeats(peer); }

}  // namespace kernelcast::wire
