// The client's depot, which is made on first need, so that small tasks alone start no thread.
#pragma once

#include <mutex>

#include "client/carrier.hpp"
#include "store/depot.hpp"

namespace kernelcast::detail {

/// Safe to use from many threads.
class DepotCarrier final : public Carrier {
 public:
  /// Called from any thread, even within a call to this, so it only posts.
  using Report = std::function<void(wire::ValueId value, std::string trouble)>;

  DepotCarrier(wire::ClusterFile cluster, Report on_pushed, Report on_fetched)
      : cluster_(std::move(cluster)),
        on_pushed_(std::move(on_pushed)),
        on_fetched_(std::move(on_fetched)) {}

  store::Blob write(std::size_t size_bytes, const std::function<void(ByteSink&)>& fill) override;
  void push(wire::ValueId value, store::Blob blob, const wire::Location& scheduler) override;
  void fetch(const wire::Fetch& order) override;
  void drop(wire::ValueId value) override;
  bool stays_on_host(const wire::Location& scheduler) override;

  /// Takes over a value whose fetch went well. Throws an Error.
  Fetched take(wire::ValueId value);
  /// As `Depot::on_reconnected`.
  void on_reconnected(const wire::ClusterFile& cluster);
  /// Over the network.
  std::uint64_t received_bytes();
  /// Ends the depot's thread, for good.
  void close();

 private:
  /// Throws an Error.
  std::shared_ptr<store::Depot> depot();
  std::shared_ptr<store::Depot> depot_if_any();

  std::string host_ = store::host_id();
  wire::ClusterFile cluster_;
  Report on_pushed_;
  Report on_fetched_;
  std::mutex mutex_;
  std::shared_ptr<store::Depot> depot_;
  bool closed_ = false;
};

}  // namespace kernelcast::detail
