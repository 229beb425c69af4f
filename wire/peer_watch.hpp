// Decides when a server answers one peer's heartbeats, and when it gives that peer up.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "support/time.hpp"
#include "wire/host_watch.hpp"
#include "wire/silence.hpp"

namespace kernelcast::wire {

class PeerWatch {
 public:
  /// The limits are those of `Server::Options`.
  PeerWatch(HostWatch host, std::chrono::milliseconds silence_limit,
            std::chrono::milliseconds greeting_limit)
      : host_(host), silence_limit_(silence_limit), greeting_limit_(greeting_limit) {}

  /// Returns whether the frame is to be answered with a probe.
  [[nodiscard]] bool on_frame(bool is_heartbeat);
  void on_envelope() {
    if (awaited_ == Awaited::greeting) awaited_ = Awaited::host;
  }
  void expect_heartbeats();

  [[nodiscard]] bool needs_ticks() const {
    return awaited_ != Awaited::host || (answered_ && host_.over_tcp());
  }
  void on_tick() { silence_.on_tick(); }
  /// Empty while the peer is still waited for.
  [[nodiscard]] std::optional<std::string> why_given_up() const;

 private:
  /// What the connection ends for want of.
  enum class Awaited : std::uint8_t {
    greeting,  ///< Its first envelope, for which heartbeats don't make up.
    host,      ///< Any answer from the peer's host.
    heartbeats,
  };

  [[nodiscard]] std::chrono::microseconds tick() const { return Silence::tick_for(silence_limit_); }

  HostWatch host_;
  std::chrono::milliseconds silence_limit_;
  std::chrono::milliseconds greeting_limit_;
  Awaited awaited_ = Awaited::greeting;
  Silence silence_;
  std::optional<Time> answered_;  ///< When it was last answered, if it sends heartbeats.
};

}  // namespace kernelcast::wire
