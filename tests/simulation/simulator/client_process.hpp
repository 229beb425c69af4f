// One run of a user's program: a client's real state machine, with a simulated shell and carrier.
#pragma once

#include "simulator/futures.hpp"
#include "simulator/peer.hpp"

namespace kernelcast::simulator {

/// It acts so many times, then waits for every future and fetches it, then drops them all.
class ClientProcess final : public Peer, detail::Carrier {
 public:
  ClientProcess(World& world, const std::string& host, std::size_t acts);

  /// As `Client::close`.
  void close();
  [[nodiscard]] std::size_t acts_left() const { return acts_left_; }
  /// Empty once it has dropped its futures.
  [[nodiscard]] std::string awaited() const;
  /// Empty if it keeps no value.
  std::string leftovers();

 private:
  void on_envelope(Connection& connection, const Bytes& envelope) override;
  void on_quiet() override;
  void start_over() override { core_->start_over(world_.now()); }
  void give_up() override;
  [[nodiscard]] bool welcomed_on_connection() const override { return core_->connected(); }
  [[nodiscard]] bool is_client() const override { return true; }

  store::Blob write(std::size_t size_bytes, const std::function<void(ByteSink&)>& fill) override;
  void push(wire::ValueId value, store::Blob blob, const wire::Location& scheduler) override;
  void fetch(const wire::Fetch& order) override;
  void drop(wire::ValueId value) override { depot().drop(value); }

  void act_next();
  void wait_for_all();
  void shut_down(const Failure& failure);
  void on_death(bool with_host) override;

  std::optional<detail::Core> core_;  ///< Empty once it is dead, which frees its blobs.
  Futures futures_;
  std::size_t acts_left_;
  bool began_ = false;
  bool waits_ = false;
  bool finished_ = false;
};

}  // namespace kernelcast::simulator
