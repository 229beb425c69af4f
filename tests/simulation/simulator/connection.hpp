// A simulated connection: ordered while it lasts, with heartbeats, and two ends that close apart.
#pragma once

#include <array>
#include <deque>

#include "simulator/monitor.hpp"
#include "simulator/process.hpp"
#include "wire/silence.hpp"

namespace kernelcast::simulator {

class Connection;

class Party : public Process {
 public:
  using Process::Process;

  virtual void on_envelope(Connection& connection, const Bytes& envelope) = 0;
  /// Not if it closed its end itself.
  virtual void on_closed(Connection& connection) = 0;
  [[nodiscard]] virtual bool is_client() const { return false; }
  /// Whether a task has killed it.
  [[nodiscard]] virtual bool was_poisoned() const { return false; }
};

enum class Side : std::uint8_t { peer, scheduler };

class Connection {
 public:
  Connection(World& world, Party& peer, Party& scheduler);

  void send(Side from, std::vector<Buffer> envelopes);
  /// The other end hears of it after all that was sent.
  void close(Side side);
  /// That end's process has died, with the last of what it sent.
  void abort(Side side, bool silently);
  /// Some of what is in flight is lost, and each end notices in its own time, if only by silence.
  void reset();
  /// Holds up what that side sends.
  void stall(Side from, Duration time);

  [[nodiscard]] wire::PeerId id() const { return id_; }
  [[nodiscard]] Party& peer() const { return *ends_[0].party; }
  [[nodiscard]] bool is_open(Side side) const { return ends_[static_cast<std::size_t>(side)].open; }
  Monitor& monitor() { return monitor_; }

 private:
  struct Packet {
    enum class Kind : std::uint8_t { envelope, heartbeat, end };

    Kind kind;
    Bytes envelope{};
    Time due{};
  };

  struct End {
    Party* party;
    bool open = true;
    wire::Silence silence{};
    std::deque<Packet> sent{};
    Time stalled_until{};
  };

  End& end(Side side) { return ends_[static_cast<std::size_t>(side)]; }
  void post(Side from, Packet packet);
  /// When what that side sends can move again.
  Time blocked_until(Side from);
  void carry(Side from);
  void receive(Side side, const Packet& packet);
  void lose_tail(Side from);
  void notice_end(Side side);
  void tick(Side side);

  World& world_;
  wire::PeerId id_;
  std::array<End, 2> ends_;
  std::array<bool, 2> carrying_{};
  bool broken_ = false;
  Monitor monitor_;
};

}  // namespace kernelcast::simulator
