// Keeps, moves and hashes large values for the state machine, off the event loop.
#pragma once

#include <functional>
#include <set>

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "store/depot.hpp"
#include "worker/values.hpp"

namespace kernelcast::worker {

/// Belongs to the thread that runs `io`.
class ValueStore final : public Storage {
 public:
  /// Is called on that thread, with an event to pass on to the state machine.
  using Deliver = std::function<void(const std::function<void(Values&)>& event)>;

  /// Sets the callbacks of `options` itself.
  ValueStore(boost::asio::io_context& io, store::Depot::Options options, Deliver deliver);

  void keep(ValueId value, store::Blob blob) override;
  void drop(ValueId value) override;
  void fetch(const wire::Fetch& order, Ticket ticket) override;
  void push(ValueId value, const wire::Location& scheduler) override;
  void hash(ValueId value) override;
  bool crowded() override { return depot_.shelf().crowded(); }
  wire::DepotCounts counts() override { return depot_.counts(); }

  [[nodiscard]] const wire::Location& location() const { return depot_.location(); }
  void on_reconnected(const wire::ClusterFile& cluster) { depot_.on_reconnected(cluster); }
  /// Throws a LimitError.
  store::Blob find(ValueId value) { return depot_.shelf().find(value); }

 private:
  store::Depot::Options with_callbacks(store::Depot::Options options);
  /// From any thread.
  void post(std::function<void(Values&)> event);

  boost::asio::io_context& io_;
  Deliver deliver_;
  store::Depot depot_;
  /// Giving back a gigabyte takes a tenth of a second, so another thread lets go of these.
  std::set<ValueId> huge_;
  boost::asio::thread_pool hasher_{1};
  boost::asio::thread_pool releaser_{1};
};

}  // namespace kernelcast::worker
