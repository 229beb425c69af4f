#include "client/uplink.hpp"

#include "wire/limits.hpp"

namespace kernelcast::detail {

Uplink::Uplink(wire::ClientId id, std::string host) : hello_{id, std::move(host)} {
  outbox_.add(hello_);
}

void Uplink::start_over() {
  if (resumed()) former_slots_ = slots_;
  stage_ = Stage::greeting;
  outbox_.take();
  if (closed_) return;
  ++hello_.generation;
  outbox_.add(hello_);
}

void Uplink::on_welcome(wire::Welcome welcome, Time now) {
  if (connected()) throw FormatError("the scheduler welcomed the client twice");
  terms_ = std::move(welcome);
  stage_ = Stage::waiting;
  welcomed_ = now;
  slots_ = 0;
}

std::optional<Time> Uplink::deadline() const {
  if (stage_ != Stage::waiting || closed_) return std::nullopt;
  return welcomed_ + wire::resume_patience;
}

void Uplink::close() {
  closed_ = true;
  outbox_.take();
  outbox_.add(wire::Goodbye{});
}

}  // namespace kernelcast::detail
