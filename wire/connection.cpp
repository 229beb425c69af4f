#include "wire/connection.hpp"

#include <algorithm>
#include <list>

#include <fmt/core.h>

#include "wire/address.hpp"
#include "wire/frames.hpp"
#include "wire/socket.hpp"

namespace kernelcast::wire {
namespace {

constexpr std::chrono::seconds connect_limit(5);
/// Frames taken in one go, before the listener gets to answer.
constexpr int burst_frames = 64;

constexpr int handshake_failures = ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                                   ZMQ_EVENT_HANDSHAKE_FAILED_AUTH;

/// One way to the scheduler.
struct Route {
  std::string name;
  std::string trouble;  ///< Empty while it may still work.
  std::unique_ptr<Socket> socket;
  std::unique_ptr<Monitor> monitor;
};

std::string trouble_of(int event) {
  if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) return "it refused the cluster file's key";
  if (event == ZMQ_EVENT_CONNECT_RETRIED) return "nothing listens there, or there is no route";
  return "it hung up: it is no scheduler, or the cluster file's keys are another cluster's";
}

}  // namespace

class Connection::Implementation {
 public:
  Implementation(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener)
      : io_(io), listener_(listener), deadline_(io), retry_timer_(io, [this] { send({}); }) {
    for (const auto& address : cluster.addresses) try_address(address, cluster);
    deadline_.expires_after(all_failed() ? std::chrono::seconds(0) : connect_limit);
    deadline_.async_wait([this](boost::system::error_code error) {
      if (!error && chosen_ == nullptr) give_up();
    });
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
      route.socket = std::make_unique<Socket>(io_, context_, zmq::socket_type::dealer);
      auto& socket = route.socket->handle();
      configure_for_frames(socket);
      socket.set(zmq::sockopt::ipv6, ipv6);
      if (keys != nullptr) {
        socket.set(zmq::sockopt::curve_serverkey, keys->scheduler_public_key);
        socket.set(zmq::sockopt::curve_publickey, keys->member_keys.public_key);
        socket.set(zmq::sockopt::curve_secretkey, keys->member_keys.secret_key);
      }
      route.monitor = std::make_unique<Monitor>(
          io_, context_, socket,
          ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_DISCONNECTED | handshake_failures,
          [this, &route](int event) { on_event(route, event); });
      socket.connect(url);
      auto frame = make_frame({.kind = FrameKind::open});
      route.socket->send(frame);
      route.socket->watch([this, &route] { receive(route, burst_frames); });
    } catch (const zmq::error_t& error) {
      route.trouble = error.what();
    }
  }

  void on_event(Route& route, int event) {
    // What the scheduler said last comes first: a Goodbye, or why it refuses.
    receive(route, std::numeric_limits<int>::max());
    fail(route, &route == chosen_ ? "it closed the connection" : trouble_of(event));
  }

  void receive(Route& route, int most_frames) {
    zmq::message_t message;
    try {
      for (int count = 0; count < most_frames && route.socket->receive(message); ++count) {
        if (!closed_) on_frame(route, read_frame(message));
      }
    } catch (const Error& error) {
      fail(route, error.what());
    }
    if (!closed_ && &route == chosen_) listener_.on_quiet();
  }

  void on_frame(Route& route, const Frame& frame) {
    if (frame.head.kind == FrameKind::refuse) throw Error(std::string(text_of(frame.content)));
    if (frame.head.kind == FrameKind::accept && chosen_ == nullptr) return choose(route, frame);
    if (frame.head.kind != FrameKind::data || frame.head.epoch != epoch_) return;
    if (const auto envelope = incoming_.add(frame)) listener_.on_envelope(*envelope);
  }

  void choose(Route& route, const Frame& acceptance) {
    chosen_ = &route;
    epoch_ = acceptance.head.epoch;
    deadline_.cancel();
    routes_.remove_if([&](const Route& other) { return &other != &route; });
    route.socket->handle().set(zmq::sockopt::linger, 500);
    send({});
  }

  void fail(Route& route, const std::string& trouble) {
    if (&route == chosen_) {
      route.socket->handle().set(zmq::sockopt::linger, 0);
      return close(fmt::format("lost the scheduler at {}: {}", route.name, trouble));
    }
    if (route.trouble.empty()) route.trouble = trouble;
    if (all_failed()) give_up();
  }

  [[nodiscard]] bool all_failed() const {
    return std::ranges::none_of(routes_, [](const Route& route) { return route.trouble.empty(); });
  }

  void give_up() {
    std::string reason = "can't reach the scheduler. Tried:";
    for (const auto& route : routes_) {
      reason += fmt::format("\n  {}: {}", route.name,
                            route.trouble.empty()
                                ? fmt::format("no answer in {} s", connect_limit.count())
                                : route.trouble);
    }
    close(reason);
  }

  void close(const std::string& reason) {
    if (std::exchange(closed_, true)) return;
    backlog_ = {};
    // ZeroMQ would go on reconnecting. The sockets can't go now, as one of them is calling.
    deadline_.expires_after(std::chrono::seconds(0));
    deadline_.async_wait([this](boost::system::error_code error) {
      if (!error) routes_.clear();
    });
    listener_.on_closed(reason);
  }

  boost::asio::io_context& io_;
  Listener& listener_;
  zmq::context_t context_;
  std::list<Route> routes_;
  Route* chosen_ = nullptr;
  std::uint64_t epoch_ = 0;
  bool closed_ = false;
  Backlog backlog_;
  Reassembly incoming_;
  boost::asio::steady_timer deadline_;
  RetryTimer retry_timer_;
};

Connection::Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener)
    : implementation_(std::make_unique<Implementation>(io, cluster, listener)) {}

Connection::~Connection() = default;

void Connection::send(std::vector<Buffer> envelopes) {
  implementation_->send(std::move(envelopes));
}

}  // namespace kernelcast::wire
