#include "client/offers.hpp"

#include <algorithm>

namespace kernelcast::detail {

wire::KernelRef Offers::add(const wire::Identity& identity, Bytes body, wire::RequestId request) {
  if (free_refs_.empty()) {
    free_refs_.push_back(static_cast<wire::KernelRef>(held_.size()));
    held_.emplace_back();
  }
  const wire::KernelRef ref = free_refs_.back();
  free_refs_.pop_back();
  at(ref) = Held{identity, std::move(body), request};
  send(ref);
  return ref;
}

void Offers::send(wire::KernelRef ref) {
  const Held& held = *at(ref);
  if (held.request != 0) asked_[held.request] = ref;
  uplink_->send(wire::Offer{held.request, ref, held.identity});
}

void Offers::release(wire::KernelRef ref) {
  if (const auto pin = pins_.find(ref); pin != pins_.end()) {
    pin->second.released = true;
    return;
  }
  asked_.erase(at(ref)->request);
  at(ref).reset();
  free_refs_.push_back(ref);
  uplink_->send(wire::Release{ref});
}

void Offers::unpin(wire::KernelRef ref) {
  const auto pin = pins_.find(ref);
  if (--pin->second.count == 0 && pins_.extract(pin).mapped().released) release(ref);
}

void Offers::on_want(const Digest& id) {
  // It may have been released since, and then the scheduler asks another.
  const auto held =
      std::ranges::find_if(held_, [&](const auto& one) { return one && one->identity.id == id; });
  if (held != held_.end()) uplink_->send(wire::Upload{id, (*held)->body});
}

bool Offers::on_reply(wire::RequestId request) {
  const auto asked = asked_.extract(request);
  if (!asked) return false;
  Held& held = *at(asked.mapped());
  held.request = 0;
  held.confirmed = true;
  return true;
}

bool Offers::is_unconfirmed(const Digest& id) const {
  bool asked = false;
  for (const auto& held : held_) {
    if (!held || held->identity.id != id) continue;
    if (held->confirmed) return false;
    asked = asked || held->request != 0;
  }
  return asked;
}

}  // namespace kernelcast::detail
