// What the simulated shells of clients and workers share: keeping a connection to the scheduler.
#pragma once

#include "simulator/connection.hpp"
#include "simulator/depot.hpp"

namespace kernelcast::simulator {

class Peer : public Party {
 public:
  Peer(World& world, std::string_view role, const std::string& host, bool has_data_port);

  /// Null while it has none.
  [[nodiscard]] Connection* connection() const { return connection_; }
  Depot& depot() { return depot_; }

 protected:
  virtual void start_over() = 0;
  /// The scheduler has stayed away for the reconnect timeout.
  virtual void give_up() = 0;
  [[nodiscard]] virtual bool welcomed_on_connection() const = 0;

  void send(wire::Outbox& outbox);
  /// Closes its connection, and makes no other.
  void hang_up();
  void on_death(bool with_host) override;

 private:
  void on_closed(Connection& connection) final;
  void dial(Duration pause);

  Depot depot_;
  Connection* connection_ = nullptr;
  Duration waited_{};
  bool hung_up_ = false;
};

}  // namespace kernelcast::simulator
