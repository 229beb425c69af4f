#include "worker/value_store.hpp"

#include <boost/asio/post.hpp>

#include "store/memo.hpp"
#include "support/log.hpp"

namespace kernelcast::worker {
namespace {

constexpr std::uint64_t huge_bytes = std::uint64_t{256} << 20;

/// A value that can't be read gets a digest that nothing else has: its tasks are not found among
/// the memoized, and meet the trouble when they run.
Digest digest_or_unique(store::Shelf& shelf, ValueId value) {
  try {
    if (const store::Blob blob = shelf.find(value)) return store::content_digest(blob.map().span());
  } catch (const Error& error) {
    log::warning("can't hash a value: {}", error.what());
  }
  const std::array chance{random_u64(), random_u64()};
  return digest_of(std::as_bytes(std::span(chance)));
}

}  // namespace

ValueStore::ValueStore(boost::asio::io_context& io, store::Depot::Options options, Deliver deliver)
    : io_(io), deliver_(std::move(deliver)), depot_(with_callbacks(std::move(options))) {}

store::Depot::Options ValueStore::with_callbacks(store::Depot::Options options) {
  const auto report = [this] { post([](Values& values) { values.report_counts(); }); };
  options.shelf.on_spilled = report;
  options.on_counts_changed = report;
  return options;
}

void ValueStore::post(std::function<void(Values&)> event) {
  boost::asio::post(io_, [this, event = std::move(event)] { deliver_(event); });
}

void ValueStore::keep(ValueId value, store::Blob blob) {
  if (blob.size() >= huge_bytes) huge_.insert(value);
  depot_.shelf().add(value, std::move(blob));
}

void ValueStore::drop(ValueId value) {
  store::Blob last;
  try {
    if (huge_.erase(value) != 0) last = find(value);
  } catch (const LimitError& error) {
    log::debug("can't take a value off the shelf before dropping it: {}", error.what());
  }
  depot_.drop(value);
  if (last) boost::asio::post(releaser_, [last = std::move(last)] {});
}

void ValueStore::fetch(const wire::Fetch& order, Ticket ticket) {
  if (order.size_bytes >= huge_bytes) huge_.insert(order.value);

  depot_.fetch(order.value, order.size_bytes, order.from,
               [this, value = order.value, ticket](const std::string& trouble) {
                 post([=](Values& values) { values.on_fetched(value, ticket, trouble); });
               });
}

void ValueStore::push(ValueId value, const wire::Location& scheduler) {
  const auto done = [this, value](const std::string& trouble) {
    if (!trouble.empty()) post([=](Values& values) { values.on_push_failed(value, trouble); });
  };
  try {
    depot_.push(value, find(value), scheduler, done);
  } catch (const LimitError& error) {
    done(error.what());
  }
}

void ValueStore::hash(ValueId value) {
  boost::asio::post(hasher_, [this, value] {
    post([value, content = digest_or_unique(depot_.shelf(), value)](Values& values) {
      values.on_hashed(value, content);
    });
  });
}

}  // namespace kernelcast::worker
