// The kernels that a client holds on the cluster, which each new connection is offered again.
#pragma once

#include <map>
#include <vector>

#include "client/uplink.hpp"

namespace kernelcast::detail {

class Offers {
 public:
  explicit Offers(Uplink& uplink) : uplink_(&uplink) {}

  /// `request` is 0, or what the scheduler's Done is to answer.
  wire::KernelRef add(const wire::Identity& identity, Bytes body, wire::RequestId request);
  /// Takes effect once the kernel has no pins.
  void release(wire::KernelRef ref);
  /// For a task that may yet be sent or compiled, though the kernel's handle has gone.
  void pin(wire::KernelRef ref) { ++pins_[ref].count; }
  void unpin(wire::KernelRef ref);

  /// Asks for each to be confirmed, under a request of `new_request` unless one is still open.
  template <class NewRequest>
  void offer_again(NewRequest new_request) {
    for (std::size_t index = 0; index < held_.size(); ++index) {
      if (!held_[index]) continue;
      Held& held = *held_[index];
      held.confirmed = false;
      if (held.request == 0) held.request = new_request();
      send(static_cast<wire::KernelRef>(index));
    }
  }
  void on_want(const Digest& id);
  /// Returns whether it answers an offer.
  bool on_reply(wire::RequestId request);
  /// Whether the scheduler has yet to confirm that it has this definition.
  [[nodiscard]] bool is_unconfirmed(const Digest& id) const;

 private:
  struct Held {
    wire::Identity identity;
    Bytes body;
    wire::RequestId request = 0;  ///< Until it is answered.
    bool confirmed = false;
  };

  struct Pin {
    std::size_t count = 0;
    bool released = false;
  };

  std::optional<Held>& at(wire::KernelRef ref) { return held_[static_cast<std::size_t>(ref)]; }
  void send(wire::KernelRef ref);

  Uplink* uplink_;
  /// By KernelRef. Numbers are used again, which keeps them short on the wire.
  std::vector<std::optional<Held>> held_;
  std::vector<wire::KernelRef> free_refs_;
  std::map<wire::KernelRef, Pin> pins_;
  std::map<wire::RequestId, wire::KernelRef> asked_;
};

}  // namespace kernelcast::detail
