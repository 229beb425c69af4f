// Depots on loopback that pass for those of different hosts, and values to move between them.
#pragma once

#include <cstdlib>
#include <future>
#include <set>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "store/depot.hpp"
#include "store/note.hpp"
#include "wire/envelope.hpp"
#include "wire/server.hpp"

namespace kernelcast::testing {

inline const wire::TcpAddress loopback{"127.0.0.1", 0};

inline wire::ValueId value_id(wire::TaskId task) { return {wire::ClientId{7}, task}; }

inline std::unique_ptr<store::Depot> depot_on(const std::string& host,
                                              store::Depot::Options options) {
  ::setenv("KERNELCAST_HOST_ID", host.c_str(), 1);
  auto depot = std::make_unique<store::Depot>(std::move(options));
  ::unsetenv("KERNELCAST_HOST_ID");
  return depot;
}

/// No two words of it are alike, nor like those of another seed.
inline store::Blob patterned(store::Depot& depot, std::size_t size_bytes, std::uint64_t seed) {
  store::SegmentSink sink(depot.segments());
  sink.reserve(round_up(size_bytes, sizeof seed));
  for (std::uint64_t word = seed << 40; sink.size() < size_bytes; ++word) sink.put(word);
  sink.truncate(size_bytes);
  return sink.seal();
}

inline bool holds_same(store::Depot& one, store::Depot& other, wire::ValueId value) {
  const store::Blob first = one.shelf().find(value);
  const store::Blob second = other.shelf().find(value);
  return first && second && first.map() == second.map();
}

/// How a fetch or a push ends. A second end throws, and so fails the test.
class Ending {
 public:
  [[nodiscard]] store::Depot::Done done() const {
    return [promise = promise_](const std::string& trouble) { promise->set_value(trouble); };
  }
  [[nodiscard]] bool came(std::chrono::seconds limit = {}) const {
    return future_.wait_for(limit) == std::future_status::ready;
  }
  [[nodiscard]] std::string trouble() const {
    return came(std::chrono::seconds(100)) ? future_.get() : "never ended";
  }

 private:
  std::shared_ptr<std::promise<std::string>> promise_ =
      std::make_shared<std::promise<std::string>>();
  std::shared_future<std::string> future_ = promise_->get_future();
};

inline Ending fetch(store::Depot& depot, wire::TaskId task, std::size_t size_bytes,
                    const wire::Location& from) {
  Ending ending;
  depot.fetch(value_id(task), size_bytes, from, ending.done());
  return ending;
}

inline Ending push(store::Depot& depot, wire::TaskId task, store::Blob blob,
                   const wire::Location& to) {
  Ending ending;
  depot.push(value_id(task), std::move(blob), to, ending.done());
  return ending;
}

/// A scheduler's socket and depot, without the scheduler. It echoes whatever isn't for the depot.
class Hub final : wire::Server::Listener {
 public:
  Hub() : Hub(wire::KeyPair::generate(), wire::KeyPair::generate()) {}

  Hub(wire::KeyPair own_keys, const wire::KeyPair& member_keys,
      std::chrono::milliseconds silence_limit = std::chrono::seconds(30))
      : keys(std::move(own_keys)),
        cluster{{}, keys.public_key, member_keys},
        server_(io_, keys, member_keys.public_key, *this) {
    cluster.addresses = server_.listen(loopback);
    depot = depot_on("head", {.cluster = cluster,
                              .serves_host = true,
                              .silence_limit = silence_limit,
                              .on_pushed = [this](wire::ValueId /*value*/,
                                                  std::uint64_t size) { pushed_bytes += size; },
                              .send = std::bind_front(&Hub::send, this)});
    thread_ = std::thread([this] {
      const auto work = boost::asio::make_work_guard(io_);
      io_.run();
    });
  }

  ~Hub() {
    io_.stop();
    thread_.join();
    depot.reset();
  }

  [[nodiscard]] std::unique_ptr<store::Depot> worker(const std::string& host) const {
    return depot_on(host, {.cluster = cluster, .serves_host = true, .listen = loopback});
  }

  [[nodiscard]] std::unique_ptr<store::Depot> client(
      const std::string& host,
      std::chrono::milliseconds silence_limit = std::chrono::seconds(30)) const {
    return depot_on(host, {.cluster = cluster, .silence_limit = silence_limit});
  }

  wire::KeyPair keys;
  wire::ClusterFile cluster;
  std::unique_ptr<store::Depot> depot;
  std::atomic<std::uint64_t> pushed_bytes = 0;
  std::atomic<int> greetings = 0;
  std::atomic<int> links_ended = 0;

 private:
  static bool depot_ends_link(const std::vector<Buffer>& envelopes) {
    return ByteReader(envelopes.front().span()).get<store::NoteKind>() == store::NoteKind::ended;
  }

  void send(wire::PeerId peer, std::vector<Buffer> envelopes) {
    if (depot_ends_link(envelopes)) ++links_ended;
    boost::asio::post(io_, [this, peer, all = std::move(envelopes)]() mutable {
      server_.send(peer, std::move(all));
    });
  }

  void on_envelope(wire::PeerId peer, const Bytes& envelope) override {
    if (depots_.contains(peer)) return depot->on_envelope(peer, envelope);
    ByteReader reader(envelope.span());
    if (std::holds_alternative<wire::DepotHello>(wire::read_message(reader).message)) {
      depots_.insert(peer);
      ++greetings;
      return;
    }
    std::vector<Buffer> echo;
    echo.emplace_back(envelope.span());
    send(peer, std::move(echo));
  }

  void on_closed(wire::PeerId peer) override {
    if (depots_.erase(peer) != 0) depot->on_closed(peer);
  }
  void on_congestion(wire::PeerId /*peer*/, bool /*congested*/) override {}
  void on_quiet() override {}

  boost::asio::io_context io_;
  wire::Server server_;
  std::set<wire::PeerId> depots_;
  std::thread thread_;
};

}  // namespace kernelcast::testing
