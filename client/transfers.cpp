#include "client/transfers.hpp"

namespace kernelcast::detail {

void Transfers::push(wire::TaskId value, store::Blob blob) {
  pushing_bytes_.emplace(value, blob.size());
  window_->add_push(blob.size());
  carrier_->push(id_of(value), std::move(blob), uplink_->terms()->location);
}

void Transfers::push_again(wire::TaskId value, Bytes content) {
  // The scheduler may have turned the earlier one away.
  if (end_push(value)) carrier_->drop(id_of(value));
  waiting_[value] = std::move(content);
  start_waiting();
}

void Transfers::start_waiting() {
  while (!waiting_.empty() && window_->takes_push(waiting_.begin()->second.size())) {
    const auto next = waiting_.extract(waiting_.begin());
    const ByteSpan content = next.mapped().span();
    try {
      push(next.key(),
           carrier_->write(content.size(), [&](ByteSink& sink) { sink.append(content); }));
    } catch (const std::exception& error) {
      end_push(next.key());
      on_trouble(next.key(), error.what());
    }
  }
}

bool Transfers::end_push(wire::TaskId value) {
  const auto ended = pushing_bytes_.extract(value);
  if (ended) window_->remove_push(ended.mapped());
  return !ended.empty();
}

void Transfers::on_pushed(wire::TaskId value, std::string trouble) {
  if (!end_push(value)) {
    // A late report of an earlier push may have been taken for this one's.
    if (!trouble.empty()) uplink_->report(wire::Moved{id_of(value), std::move(trouble)});
    return;
  }
  trouble.empty() ? void(troubles_.erase(value)) : on_trouble(value, std::move(trouble));
  start_waiting();
}

void Transfers::on_trouble(wire::TaskId value, std::string trouble) {
  Troubles& troubles = troubles_[value];
  troubles = {troubles.count + 1, trouble};
  uplink_->report(wire::Moved{id_of(value), std::move(trouble)});
}

const std::string* Transfers::why_given_up(wire::TaskId value) const {
  const auto found = troubles_.find(value);
  if (found == troubles_.end() || found->second.count < most_push_troubles) return nullptr;
  return &found->second.last;
}

bool Transfers::drop_push(wire::TaskId value) {
  troubles_.erase(value);
  if (waiting_.erase(value) > 0) return true;
  if (!end_push(value)) return false;
  carrier_->drop(id_of(value));
  start_waiting();
  return true;
}

void Transfers::fetch(const wire::Fetch& order) {
  drop_fetch(order.value.task);
  fetching_.insert(order.value.task);
  carrier_->fetch(order);
}

bool Transfers::on_fetched(wire::TaskId value, const std::string& trouble) {
  if (fetching_.erase(value) == 0) return false;
  uplink_->report(wire::Moved{id_of(value), trouble});
  return true;
}

void Transfers::drop_fetch(wire::TaskId value) {
  // A push of the same value would end with it, though tasks may wait for that.
  if (fetching_.erase(value) > 0 && !pushing_bytes_.contains(value)) carrier_->drop(id_of(value));
}

void Transfers::drop_all() {
  for (const auto& [value, size_bytes] : std::exchange(pushing_bytes_, {})) {
    window_->remove_push(size_bytes);
    carrier_->drop(id_of(value));
  }
  for (const wire::TaskId value : std::exchange(fetching_, {})) carrier_->drop(id_of(value));
  waiting_.clear();
  troubles_.clear();
}

}  // namespace kernelcast::detail
