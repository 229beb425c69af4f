#include "store/dispatch.hpp"

#include <fmt/core.h>
#include <zmq.hpp>

#include "store/host_link.hpp"
#include "store/host_socket.hpp"
#include "wire/envelope.hpp"

namespace kernelcast::store {
namespace {

/// The scheduler can stand in for a worker's data port, so that isn't waited for long.
constexpr std::chrono::seconds data_port_limit(2);

class NetworkLink final : public Link, wire::Connection::Listener {
 public:
  NetworkLink(const Setting& setting, const wire::ClusterFile& target,
              const wire::Connection::Options& options)
      : Link(setting, Exchange::Side::asking, Exchange::Medium::chunks, "the " + options.role),
        connection_(setting.io, target, *this, options) {}

  [[nodiscard]] bool answered() const override { return connection_.answered(); }

  void greet_scheduler() {
    wire::Outbox outbox;
    outbox.add(wire::DepotHello{});
    connection_.send(outbox.take());
  }

 private:
  void transmit(Buffer note, Blob /*blob*/) override {
    std::vector<Buffer> envelopes;
    envelopes.push_back(std::move(note));
    connection_.send(std::move(envelopes));
  }

  void on_envelope(const Bytes& envelope) override { receive(envelope.span()); }
  void on_quiet() override {}
  void on_closed(const std::string& reason) override { end(reason); }

  wire::Connection connection_;
};

}  // namespace

void Dispatch::start(Request request) {
  if (!place(request)) waiting_.push_back(std::move(request));
}

void Dispatch::drop(wire::ValueId value) {
  std::erase_if(waiting_, [&](const Request& request) { return request.value == value; });
  for (const auto& [way, open] : links_) open.link->drop(value);
  resume();
}

void Dispatch::resume() {
  while (!waiting_.empty() && place(waiting_.front())) waiting_.pop_front();
}

void Dispatch::start_over(wire::ClusterFile cluster) {
  cluster_ = std::move(cluster);
  barred_.clear();
  std::vector<Request> unfinished;
  std::erase_if(links_, [&](const auto& entry) {
    const auto& [way, open] = entry;
    // The end of a process on this host is never missed, and a busy link watches for silence.
    if (way.on_host || !(way.to_scheduler || open.link->idle())) return false;
    std::ranges::move(open.link->abandon(), std::back_inserter(unfinished));
    return true;
  });
  for (Request& request : unfinished) start(std::move(request));
  resume();
}

bool Dispatch::shares_host(const wire::Location& place) const {
  return place.host == host_ && !place.socket.empty();
}

bool Dispatch::place(Request& request) {
  const wire::Location& target = request.place;
  std::string trouble;
  for (const bool on_host : {true, false}) {
    if (on_host ? !shares_host(target) : !target.is_scheduler && target.urls.empty()) continue;
    const Way way{on_host, target.is_scheduler, target.socket, target.urls};
    if (!on_host && why_barred(way) != nullptr) try_barred(way);
    if (const std::string* reason = why_barred(way)) {
      trouble = *reason;
      continue;
    }
    if (!links_.contains(way)) {
      if (!way.to_scheduler && !make_room()) return false;
      try {
        open(way);
      } catch (const std::exception& error) {
        trouble = error.what();
        continue;
      }
    }
    Open& chosen = links_.at(way);
    chosen.used = Clock::now();
    chosen.link->start(std::move(request));
    return true;
  }
  if (trouble.empty()) trouble = "its holder is on another host, and has no data port";
  setting_.premises.on_finished(request, {}, trouble);
  return true;
}

void Dispatch::open(const Way& way) {
  links_.emplace(way, Open{connect(way)}).first->second.link->on_ended =
      [this, way](Link::Ending ending) { on_ended(way, std::move(ending)); };
}

void Dispatch::try_barred(const Way& way) {
  if (const auto found = links_.find(way); found != links_.end()) {
    if (found->second.link->answered()) barred_.erase(way);
    return;
  }
  try {
    if (make_room()) open(way);
  } catch (const std::exception& error) {
    bar(way, error.what());
  }
}

bool Dispatch::make_room() {
  std::size_t count = 0;
  auto oldest = links_.end();
  for (auto entry = links_.begin(); entry != links_.end(); ++entry) {
    if (entry->first.to_scheduler) continue;
    ++count;
    const Open& open = entry->second;
    if (open.link->idle() && (oldest == links_.end() || open.used < oldest->second.used)) {
      oldest = entry;
    }
  }
  if (count < most_links) return true;
  if (oldest == links_.end()) return false;
  links_.erase(oldest);
  return true;
}

std::shared_ptr<Link> Dispatch::connect(const Way& way) {
  if (way.on_host) {
    auto link =
        std::make_shared<HostLink>(setting_, Exchange::Side::asking, connect_on_host(way.socket));
    link->listen();
    return link;
  }
  if (!context_) {
    constexpr int io_threads = 2;
    // While it connects, a link has three sockets for each address that it tries.
    constexpr int most_sockets = 8192;
    context_ = std::make_shared<zmq::context_t>(io_threads, most_sockets);
  }
  wire::Connection::Options options{.linger = {}, .aligned = false, .context = context_};
  if (way.to_scheduler) {
    auto link = std::make_shared<NetworkLink>(setting_, cluster_, options);
    link->greet_scheduler();
    return link;
  }
  options.role = "worker";
  options.name = way.socket;
  options.connect_limit = data_port_limit;
  const wire::KeyPair& keys = cluster_.member_keys;
  return std::make_shared<NetworkLink>(setting_, wire::ClusterFile{way.urls, keys.public_key, keys},
                                       options);
}

void Dispatch::on_ended(const Way& way, Link::Ending ending) {
  links_.erase(way);
  // Nothing stands in for the scheduler's addresses, so they are always tried again.
  const bool unreachable = !ending.ever_answered && !way.to_scheduler;
  if (way.on_host ? !ending.unfinished.empty() : unreachable) bar(way, ending.reason);
  if (!way.on_host && ending.ever_answered) barred_.erase(way);
  for (Request& request : ending.unfinished) {
    // The scheduler may only have given up on this process while that was suspended.
    const bool second_chance = way.to_scheduler && !way.on_host && ending.ever_answered &&
                               !std::exchange(request.repeated, true);
    if (way.on_host || second_chance) {
      start(std::move(request));
    } else {
      setting_.premises.on_finished(request, {}, ending.reason);
    }
  }
  // With no other way to try, a process that was only paused gets its next chance at once.
  if (way.on_host && !way.to_scheduler && way.urls.empty()) barred_.erase(way);
  resume();
}

void Dispatch::bar(const Way& way, const std::string& reason) {
  const Time now = Clock::now();
  std::erase_if(barred_, [&](const auto& entry) { return entry.second.until <= now; });
  barred_[way] = {reason, now + memory_of_trouble};
}

const std::string* Dispatch::why_barred(const Way& way) const {
  const auto found = barred_.find(way);
  return found != barred_.end() && Clock::now() < found->second.until ? &found->second.reason
                                                                      : nullptr;
}

}  // namespace kernelcast::store
