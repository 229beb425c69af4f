#include "wire/peer_watch.hpp"

#include <fmt/core.h>

namespace kernelcast::wire {

bool PeerWatch::on_frame(bool is_heartbeat) {
  if (!is_heartbeat || awaited_ != Awaited::greeting) silence_.on_heard();
  // Heartbeats may be far back in a queue of data, so that is answered in their place.
  const bool due = is_heartbeat || (answered_ && Clock::now() - *answered_ >= tick());
  if (due) answered_ = Clock::now();
  return due;
}

void PeerWatch::expect_heartbeats() {
  awaited_ = Awaited::heartbeats;
  silence_ = {};
}

std::optional<std::string> PeerWatch::why_given_up() const {
  if (!silence_.too_long()) return std::nullopt;
  const double limit_s = std::chrono::duration<double>(silence_limit_).count();
  if (awaited_ == Awaited::heartbeats) {
    return fmt::format("the peer was silent for {:g} s", limit_s);
  }
  if (awaited_ == Awaited::greeting && silence_.too_long(greeting_limit_ / tick())) {
    return "the peer never said hello";
  }
  if (answered_ && host_.unanswered_for(silence_limit_)) {
    return fmt::format("the peer's host didn't answer for {:g} s", limit_s);
  }
  return std::nullopt;
}

}  // namespace kernelcast::wire
