// A peer's connection to the scheduler, made again and again while that is worth waiting for.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <boost/asio/steady_timer.hpp>

#include "support/time.hpp"
#include "wire/address_book.hpp"
#include "wire/connection.hpp"
#include "wire/destination.hpp"
#include "wire/messages.hpp"

namespace kernelcast::wire {

/// Belongs to the thread that runs `io`, which must not run on once this is destroyed. Until the
/// first Welcome, any failure is final.
class LastingConnection final : Connection::Listener {
 public:
  /// `on_closed` comes only when it gives up.
  class Listener : public Connection::Listener {
   public:
    /// What was sent may be lost. What is sent from now on opens the next connection.
    virtual void on_interrupted() = 0;

   protected:
    ~Listener() = default;  // NOLINT(bugprone-derived-method-shadowing-base-method)
  };

  /// `own_setting` is what this peer's user calls its reconnect timeout, for error messages.
  LastingConnection(boost::asio::io_context& io, Destination destination, std::string own_setting,
                    Listener& listener);

  void send(std::vector<Buffer> envelopes);
  /// The scheduler has taken this peer in. Returns whether that ended an absence.
  bool on_welcome(const Welcome& terms);
  /// Gives up now if the scheduler is away, and otherwise as soon as it is.
  void stop_waiting();
  /// With the addresses that were last tried.
  [[nodiscard]] const ClusterFile& cluster() const { return destination_.cluster; }

 private:
  struct Absence {
    std::string loss;
    Time last_tick;
    Seconds waited{};
  };

  void on_envelope(const Bytes& envelope) override {
    if (!closed_) listener_.on_envelope(envelope);
  }
  void on_quiet() override { listener_.on_quiet(); }
  void on_closed(const std::string& reason) override;
  void dial();
  void tick_after(Clock::duration pause);
  void tick();
  void time_out();
  void give_up(const std::string& reason);

  boost::asio::io_context& io_;
  Destination destination_;
  std::string own_setting_;
  Listener& listener_;
  boost::asio::steady_timer timer_;
  std::optional<AddressBook> addresses_;  ///< From the first Welcome on.
  Seconds timeout_{};
  bool temporary_ = false;
  bool patient_ = true;
  bool closed_ = false;
  std::optional<Absence> absence_;
  std::vector<Buffer> unsent_;
  bool usable_ = false;  ///< A connection that has ended can't be destroyed from its own call.
  std::optional<Connection> connection_;
};

}  // namespace kernelcast::wire
