#include "client/depot_carrier.hpp"

#include <algorithm>

#include "support/signals.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {

std::shared_ptr<store::Depot> DepotCarrier::depot() {
  const std::scoped_lock lock(mutex_);
  if (closed_) throw ClusterError("the client was closed");
  if (!depot_) {
    const BlockedSignals blocked;
    depot_ = std::make_shared<store::Depot>(store::Depot::Options{.cluster = cluster_});
  }
  return depot_;
}

std::shared_ptr<store::Depot> DepotCarrier::depot_if_any() {
  const std::scoped_lock lock(mutex_);
  return depot_;
}

store::Blob DepotCarrier::write(std::size_t size_bytes,
                                const std::function<void(ByteSink&)>& fill) {
  constexpr std::size_t heads_bytes = 4096;
  if (size_bytes > wire::max_value_bytes) {
    throw LimitError("a value of " + std::to_string(size_bytes) + " bytes is more than the " +
                     std::to_string(wire::max_value_bytes) + " that one may have");
  }
  const auto held = depot();
  store::SegmentSink sink(held->segments());
  sink.reserve(size_bytes + heads_bytes);
  fill(sink);
  store::Blob blob = sink.seal();
  held->trim_later();
  return blob;
}

void DepotCarrier::push(wire::ValueId value, store::Blob blob, const wire::Location& scheduler) {
  depot()->push(
      value, std::move(blob), scheduler,
      [report = on_pushed_, value](const std::string& trouble) { report(value, trouble); });
}

void DepotCarrier::fetch(const wire::Fetch& order) {
  const auto done = [report = on_fetched_, value = order.value](const std::string& trouble) {
    report(value, trouble);
  };
  try {
    depot()->fetch(order.value, order.size_bytes, order.from, done);
  } catch (const std::exception& error) {
    done(error.what());
  }
}

void DepotCarrier::drop(wire::ValueId value) {
  if (const auto held = depot_if_any()) held->drop(value);
}

bool DepotCarrier::stays_on_host(const wire::Location& scheduler) {
  const std::scoped_lock lock(mutex_);
  return scheduler.host == host_ &&
         std::ranges::all_of(cluster_.addresses,
                             [](const std::string& each) { return each.starts_with("ipc://"); });
}

Fetched DepotCarrier::take(wire::ValueId value) {
  // A process may have only some 65,000 mappings, so modest values take none.
  constexpr std::size_t copied_bytes = wire::mebibyte;
  const auto held = depot();
  const store::Blob blob = held->shelf().find(value);
  held->shelf().erase(value);
  if (!blob) throw ClusterError("it was dropped");
  if (blob.size() < copied_bytes) return {Bytes::copy_of(blob.map().span())};
  return {blob.map(), blob.map_private()};
}

void DepotCarrier::on_reconnected(const wire::ClusterFile& cluster) {
  const std::scoped_lock lock(mutex_);
  cluster_ = cluster;
  if (depot_) depot_->on_reconnected(cluster);
}

std::uint64_t DepotCarrier::received_bytes() {
  const auto held = depot_if_any();
  return held ? held->counts().received_bytes : 0;
}

void DepotCarrier::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  depot_.reset();
}

}  // namespace kernelcast::detail
