// How far the client's connection has come, and so which of its messages may leave.
#pragma once

#include <optional>
#include <string>

#include "support/time.hpp"
#include "wire/envelope.hpp"

namespace kernelcast::detail {

/// What can't leave is dropped, not queued: a new connection is told the client's state as it is
/// by then.
class Uplink {
 public:
  Uplink(wire::ClientId id, std::string host);

  /// For kernels and requests, which go as soon as there is a connection.
  void send(wire::Message message) {
    if (connected()) outbox_.add(std::move(message));
  }
  /// For tasks and values, which go once the client has resumed.
  template <class... Parts>
  void report(Parts&&... parts) {
    if (resumed()) outbox_.add(std::forward<Parts>(parts)...);
  }

  void start_over();
  void on_welcome(wire::Welcome welcome, Time now);
  void on_capacity(std::uint64_t slots) { slots_ = slots; }
  /// Until when it waits for the workers that it knew, which may have kept its tasks and values.
  [[nodiscard]] std::optional<Time> deadline() const;
  [[nodiscard]] bool has_former_slots() const { return slots_ >= former_slots_; }
  void resume() { stage_ = Stage::resumed; }
  /// Leaves only a Goodbye to send, for good.
  void close();

  [[nodiscard]] bool connected() const { return stage_ == Stage::waiting || resumed(); }
  [[nodiscard]] bool resumed() const { return stage_ == Stage::resumed; }
  [[nodiscard]] bool closed() const { return closed_; }
  [[nodiscard]] const std::optional<wire::Welcome>& terms() const { return terms_; }
  [[nodiscard]] wire::ClientId client() const { return hello_.client; }
  [[nodiscard]] std::uint32_t generation() const { return hello_.generation; }
  /// As last heard, on whichever connection.
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  wire::Outbox& outbox() { return outbox_; }

 private:
  enum class Stage : std::uint8_t { greeting, waiting, resumed };

  wire::ClientHello hello_;
  wire::Outbox outbox_;
  Stage stage_ = Stage::greeting;
  bool closed_ = false;
  std::optional<wire::Welcome> terms_;
  Time welcomed_;
  std::uint64_t slots_ = 0;
  std::uint64_t former_slots_ = 0;
};

}  // namespace kernelcast::detail
