#include "store/depot.hpp"

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include "store/dispatch.hpp"
#include "store/reception.hpp"
#include "support/host.hpp"
#include "support/origin.hpp"
#include "support/signals.hpp"
#include "wire/limits.hpp"

namespace kernelcast::store {
namespace {

/// Enough for a large argument and a result as large, unless memory is limited.
std::size_t spare_bytes(const Shelf::Options& shelf) {
  constexpr std::uint64_t most = 1024 * wire::mebibyte;
  return shelf.memory_bytes == 0 ? most : std::min(most, shelf.memory_bytes / 4);
}

}  // namespace

std::string host_id() {
  const char* const given = std::getenv("KERNELCAST_HOST_ID");
  if (given != nullptr && *given != '\0') return given;
  std::string boot;
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot)) boot = host_name();
  std::error_code ignored;
  const auto network = std::filesystem::read_symlink("/proc/self/ns/net", ignored);
  return fmt::format("{}/{}/{}", boot, network.string(), ::geteuid());
}

class Depot::Implementation {
 public:
  explicit Implementation(Options options)
      : location{.host = host_id(), .is_scheduler = static_cast<bool>(options.on_pushed)},
        segments(spare_bytes(options.shelf)),
        shelf(std::move(options.shelf)),
        premises{shelf, segments, std::bind_front(&Implementation::on_finished, this),
                 std::move(options.on_pushed),
                 [this, notify = std::move(options.on_counts_changed)] {
                   trim_later();
                   if (notify) notify();
                 }},
        trim_timer_(io_),
        dispatch_({io_, premises, options.silence_limit}, options.cluster, location.host),
        reception_({io_, premises, options.silence_limit}, std::move(options.send)) {
    if (options.serves_host) {
      location.socket = fmt::format("kernelcast-{:016x}{:016x}", random_u64(), random_u64());
      reception_.serve_host(location.socket);
    }
    if (options.listen) {
      location.urls =
          reception_.serve_port(*options.listen, options.cluster.member_keys, location.socket);
    }
    thread_ = thread_without_signals([this] {
      ::pthread_setname_np(::pthread_self(), "depot");
      const auto work = boost::asio::make_work_guard(io_);
      io_.run();
    });
  }

  ~Implementation() {
    io_.stop();
    thread_.join();
  }

  void start(Request request, Done done) {
    if (origin.forked())
      return done("this process is a fork, and the connections are its parent's");
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = waiters_.equal_range(request.value);
    const bool fetches = !request.blob;
    const auto shared = std::find_if(first, last, [&](const auto& entry) {
      const Waiter& other = entry.second;
      // Another source is named when the first is in doubt, so that one isn't waited for.
      return fetches && other.fetches && other.size_bytes == request.size_bytes &&
             other.source == request.place.socket;
    });
    const bool joins = shared != last;
    request.transfer = joins ? shared->second.transfer : TransferId{++transfers_};
    waiters_.emplace(request.value, Waiter{request.transfer, fetches, request.size_bytes,
                                           request.place.socket, std::move(done)});
    if (!joins) post([this, request = std::move(request)]() mutable { begin(std::move(request)); });
  }

  // The shelf changes at once, so that a value which the caller adds next stays.
  void drop(wire::ValueId value) {
    if (origin.forked()) return;
    // These outlast the lock, since a callback may own anything.
    decltype(waiters_) ended;
    {
      const std::scoped_lock lock(mutex_);
      while (auto waiter = waiters_.extract(value)) ended.insert(std::move(waiter));
      if (!ended.empty()) post([this, value] { dispatch_.drop(value); });
    }
    shelf.erase(value);
    if (location.is_scheduler) post([this, value] { reception_.drop(value); });
  }

  void on_reconnected(const wire::ClusterFile& cluster) {
    post([this, cluster] { dispatch_.start_over(cluster); });
  }

  void trim_later() {
    post([this] {
      trim_timer_.expires_after(SegmentPool::patience);
      trim_timer_.async_wait([this](boost::system::error_code error) {
        if (!error) segments.trim();
      });
    });
  }

  void on_envelope(wire::PeerId peer, Bytes envelope) {
    read_note(envelope.span());
    post([this, peer, envelope = std::move(envelope)] { reception_.on_envelope(peer, envelope); });
  }

  void on_closed(wire::PeerId peer) {
    post([this, peer] { reception_.on_closed(peer); });
  }

  Origin origin;
  wire::Location location;
  SegmentPool segments;
  Shelf shelf;
  Premises premises;

 private:
  struct Waiter {
    TransferId transfer{};
    bool fetches = false;
    std::uint64_t size_bytes = 0;
    std::string source;
    Done done;
  };

  template <class Work>
  void post(Work work) {
    if (!origin.forked()) boost::asio::post(io_, std::move(work));
  }

  /// A value that was made again may have another size, and then replaces the copy.
  bool holds(const Request& request) {
    const Blob held = shelf.find(request.value);
    return held && held.size() == request.size_bytes;
  }

  void begin(Request request) {
    try {
      if (!request.blob && holds(request)) return on_finished(request, {}, "");
    } catch (const Error& error) {
      return on_finished(request, {}, error.what());
    }
    dispatch_.start(std::move(request));
  }

  void on_finished(const Request& request, Blob blob, const std::string& trouble) {
    std::vector<Done> callbacks;
    {
      const std::scoped_lock lock(mutex_);
      for (auto [entry, last] = waiters_.equal_range(request.value); entry != last;) {
        const bool ends = entry->second.transfer == request.transfer;
        if (ends) callbacks.push_back(std::move(entry->second.done));
        entry = ends ? waiters_.erase(entry) : std::next(entry);
      }
      if (blob && !callbacks.empty()) shelf.add(request.value, blob);
    }
    // Let go first: whoever is told may count on being the value's last reader.
    blob = {};
    for (const Done& done : callbacks) done(trouble);
    post([this] { dispatch_.resume(); });
  }

  boost::asio::io_context io_{1};
  boost::asio::steady_timer trim_timer_;
  Dispatch dispatch_;
  Reception reception_;
  std::mutex mutex_;
  std::multimap<wire::ValueId, Waiter> waiters_;
  std::uint64_t transfers_ = 0;
  std::thread thread_;
};

Depot::Depot(Options options)
    : implementation_(std::make_unique<Implementation>(std::move(options))) {}

// In a fork, the thread doesn't exist and the sockets are the parent's.
Depot::~Depot() {
  if (implementation_->origin.forked()) std::ignore = implementation_.release();
}

const wire::Location& Depot::location() const { return implementation_->location; }

Shelf& Depot::shelf() { return implementation_->shelf; }

SegmentPool& Depot::segments() { return implementation_->segments; }

void Depot::trim_later() { implementation_->trim_later(); }

wire::DepotCounts Depot::counts() const {
  wire::DepotCounts counts = implementation_->shelf.counts();
  counts.sent_bytes = implementation_->premises.sent_bytes;
  counts.received_bytes = implementation_->premises.received_bytes;
  return counts;
}

void Depot::fetch(wire::ValueId value, std::uint64_t size_bytes, const wire::Location& from,
                  Done done) {
  implementation_->start({.value = value, .size_bytes = size_bytes, .place = from},
                         std::move(done));
}

void Depot::push(wire::ValueId value, Blob blob, const wire::Location& scheduler, Done done) {
  const std::uint64_t size_bytes = blob.size();
  implementation_->start({{}, value, size_bytes, std::move(blob), scheduler}, std::move(done));
}

void Depot::drop(wire::ValueId value) { implementation_->drop(value); }

void Depot::on_reconnected(const wire::ClusterFile& cluster) {
  implementation_->on_reconnected(cluster);
}

void Depot::on_envelope(wire::PeerId peer, Bytes envelope) {
  implementation_->on_envelope(peer, std::move(envelope));
}

void Depot::on_closed(wire::PeerId peer) { implementation_->on_closed(peer); }

}  // namespace kernelcast::store
