#include "wire/connection.hpp"

#include <algorithm>
#include <list>
#include <optional>

#include <fmt/core.h>

#include "wire/address.hpp"
#include "wire/burst.hpp"
#include "wire/fork_guard.hpp"
#include "wire/frames.hpp"
#include "wire/silence.hpp"
#include "wire/socket.hpp"

namespace kernelcast::wire {
namespace {

constexpr int handshake_failures = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;

/// One way to the server.
struct Route {
  std::string name;
  std::string trouble;                                   ///< Empty while it may still work.
  Connection::Ending ending = Connection::Ending::gone;  ///< With `trouble`.
  std::unique_ptr<Socket> socket;
  std::unique_ptr<Monitor> monitor;
};

std::string trouble_of(int event, const std::string& role) {
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return "it refused the cluster file's key";
  if (event == ZMQ_EVENT_CONNECT_RETRIED) return "nothing listens there, or there is no route";
  return fmt::format("it hung up: it is no {}, or the cluster file's keys are another cluster's",
                     role);
}

}  // namespace

class Connection::Implementation {
 public:
  Implementation(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener,
                 Options options)
      : io_(io),
        listener_(listener),
        options_(std::move(options)),
        ticker_(io, [this] { on_tick(); }),
        retry_timer_(io, [this] { send({}); }) {
    if (!options_.context) options_.context = std::make_shared<zmq::context_t>();
    for (const auto& address : cluster.addresses) try_address(address, cluster);
    ticker_.start(all_failed() ? std::chrono::seconds(0)
                               : Silence::tick_for(options_.connect_limit));
  }

  void send(std::vector<Buffer> envelopes) {
    if (closed_) return;
    for (auto& envelope : envelopes) backlog_.push(std::move(envelope));
    if (chosen_ == nullptr || backlog_.empty()) return;
    for (; !backlog_.empty() && chosen_->socket->send(backlog_.front(epoch_)); backlog_.pop()) {
      retry_timer_.made_progress();
    }
    if (!backlog_.empty()) retry_timer_.schedule();
    chosen_->socket->recheck();
  }

  [[nodiscard]] bool answered() const { return chosen_ != nullptr; }
  [[nodiscard]] Ending ending() const { return ending_; }

 private:
  void try_address(const std::string& address, const ClusterFile& cluster) {
    try {
      if (address.starts_with("ipc://")) return open(address, address, nullptr, false);
      for (const auto& numeric : resolve(TcpAddress::parse(address))) {
        const std::string url = numeric.url();
        open(url == address ? url : fmt::format("{} ({})", address, numeric.host), url, &cluster,
             numeric.is_ipv6());
      }
    } catch (const Error& error) {
      routes_.push_back({address, error.what()});
    }
  }

  /// `keys` is null for ipc alone.
  void open(std::string name, const std::string& url, const ClusterFile* keys, bool ipv6) {
    Route& route = routes_.emplace_back(Route{std::move(name)});
    try {
      route.socket = std::make_unique<Socket>(io_, *options_.context, zmq::socket_type::dealer);
      auto& socket = route.socket->handle();
      configure_for_frames(socket);
      socket.set(zmq::sockopt::ipv6, ipv6);
      if (keys != nullptr) {
        socket.set(zmq::sockopt::curve_serverkey, keys->scheduler_public_key);
        socket.set(zmq::sockopt::curve_publickey, keys->member_keys.public_key);
        socket.set(zmq::sockopt::curve_secretkey, keys->member_keys.secret_key);
      }
      route.monitor = std::make_unique<Monitor>(
          io_, *options_.context, socket,
          ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | handshake_failures,
          [this, &route](int event) { on_event(route, event); });
      socket.connect(url);
      auto frame = make_frame({.kind = FrameKind::open}, bytes_of(options_.name));
      route.socket->send(frame);
      route.socket->watch([this, &route] { receive(route, {}); });
    } catch (const zmq::error_t& error) {
      route.trouble = error.what();
    }
  }

  void on_event(Route& route, int event) {
    // What the server said last comes first: a Goodbye, or why it refuses.
    receive(route, Burst::endless());
    if (&route == chosen_) return fail(route, "it closed the connection", Ending::gone);
    // A server with other keys hangs up just as one that is killed does, so that may pass.
    fail(route, trouble_of(event, options_.role),
         event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH ? Ending::refused : Ending::gone);
  }

  void receive(Route& route, Burst burst) {
    zmq::message_t message;
    try {
      while (!burst.is_over() && route.socket->receive(message)) {
        burst.add(message.size());
        if (!closed_) on_frame(route, message);
      }
    } catch (const Error& error) {
      fail(route, error.what(), Ending::refused);
    }
    if (!closed_ && &route == chosen_) listener_.on_quiet();
  }

  void on_frame(Route& route, zmq::message_t& message) {
    const Frame frame = read_frame(message);
    if (frame.head.kind == FrameKind::refuse) throw Error(std::string(text_of(frame.content)));
    if (frame.head.kind == FrameKind::dismiss) {
      return fail(route, std::string(text_of(frame.content)), Ending::silent);
    }
    silence_.on_heard();
    if (frame.head.kind == FrameKind::accept && chosen_ == nullptr) {
      fork_guard_.emplace(zmq_msg_get(message.handle(), ZMQ_SRCFD));
      return choose(route, frame);
    }
    if (frame.head.kind != FrameKind::data || frame.head.epoch != epoch_) return;
    const auto envelope = options_.aligned ? incoming_.add(frame) : incoming_.adopt(message);
    if (envelope) listener_.on_envelope(*envelope);
  }

  void choose(Route& route, const Frame& acceptance) {
    silence_limit_ = std::chrono::milliseconds(ByteReader(acceptance.content).get<std::uint64_t>());
    chosen_ = &route;
    epoch_ = acceptance.head.epoch;
    ticker_.stop();
    routes_.remove_if([&](const Route& other) { return &other != &route; });
    route.socket->handle().set(zmq::sockopt::linger, static_cast<int>(options_.linger.count()));
    if (options_.heartbeats) {
      ticker_.start(Silence::tick_for(silence_limit_));
      send_heartbeat();
    }
    send({});
  }

  void on_tick() {
    if (closed_) {
      ticker_.stop();
      return routes_.clear();
    }
    silence_.on_tick();
    if (chosen_ == nullptr) {
      // The wait began with the ticks, so the first one counts.
      if (all_failed() || silence_.too_long(Silence::ticks_to_limit - 1)) give_up();
    } else if (silence_.too_long()) {
      const double limit_s = std::chrono::duration<double>(silence_limit_).count();
      fail(*chosen_, fmt::format("it was silent for {:g} s", limit_s), Ending::silent);
    } else {
      send_heartbeat();
    }
  }

  /// It passes the backlog. If there is no room, the frames that fill the queue will do as well.
  void send_heartbeat() {
    auto frame = make_frame({.kind = FrameKind::heartbeat, .epoch = epoch_});
    chosen_->socket->send(frame);
    chosen_->socket->recheck();
  }

  void fail(Route& route, const std::string& trouble, Ending ending) {
    if (&route == chosen_) {
      route.socket->handle().set(zmq::sockopt::linger, 0);
      return close(fmt::format("lost the {} at {}: {}", options_.role, route.name, trouble),
                   ending);
    }
    if (route.trouble.empty()) {
      route.trouble = trouble;
      route.ending = ending;
    }
    if (all_failed()) give_up();
  }

  [[nodiscard]] bool all_failed() const {
    return std::ranges::none_of(routes_, [](const Route& route) { return route.trouble.empty(); });
  }

  void give_up() {
    std::string reason = fmt::format("can't reach the {}. Tried:", options_.role);
    Ending ending = Ending::gone;
    for (const auto& route : routes_) {
      ending = std::max(ending, route.trouble.empty() ? Ending::silent : route.ending);
      reason += fmt::format("\n  {}: {}", route.name,
                            route.trouble.empty()
                                ? fmt::format("no answer in {} s", options_.connect_limit.count())
                                : route.trouble);
    }
    close(reason, ending);
  }

  void close(const std::string& reason, Ending ending) {
    if (std::exchange(closed_, true)) return;
    backlog_ = {};
    ending_ = ending;
    // ZeroMQ would go on reconnecting. The sockets can't go now, as one of them may be calling.
    ticker_.start({});
    listener_.on_closed(reason);
  }

  boost::asio::io_context& io_;
  Listener& listener_;
  Options options_;
  std::list<Route> routes_;
  Route* chosen_ = nullptr;
  std::optional<ForkGuard> fork_guard_;
  std::uint64_t epoch_ = 0;
  bool closed_ = false;
  Ending ending_ = Ending::gone;
  Silence silence_;
  std::chrono::milliseconds silence_limit_{};
  Backlog backlog_;
  Reassembly incoming_;
  /// Paces the wait for an answer, then the heartbeats, and at last removes the sockets.
  Ticker ticker_;
  RetryTimer retry_timer_;
};

Connection::Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener)
    : Connection(io, cluster, listener, {}) {}

Connection::Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener,
                       Options options)
    : implementation_(std::make_unique<Implementation>(io, cluster, listener, std::move(options))) {
}

Connection::~Connection() = default;

void Connection::send(std::vector<Buffer> envelopes) {
  implementation_->send(std::move(envelopes));
}

bool Connection::answered() const { return implementation_->answered(); }

Connection::Ending Connection::ending() const { return implementation_->ending(); }

}  // namespace kernelcast::wire
