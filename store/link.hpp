// One connection between two depots: its exchange, the watch for silence, and its end.
#pragma once

#include <chrono>
#include <memory>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "store/exchange.hpp"

namespace kernelcast::store {

/// Subclasses carry the notes. Belongs to the depot's thread, and to a `std::shared_ptr`.
class Link : public std::enable_shared_from_this<Link> {
 public:
  struct Setting {
    boost::asio::io_context& io;
    Premises& premises;
    std::chrono::milliseconds silence_limit;
  };

  struct Ending {
    std::string reason;
    std::vector<Request> unfinished;
    bool ever_answered = true;
  };

  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  /// Called once, and never from within a call to the link, so it may destroy it.
  std::function<void(Ending ending)> on_ended;

  void start(Request request);
  void drop(wire::ValueId value);
  /// Whatever is wrong with the note ends the link.
  void receive(ByteSpan note, Descriptor file = {});
  [[nodiscard]] bool idle() const { return !ended_ && !exchange_.busy(); }
  /// Whether the peer has ever been reached.
  [[nodiscard]] virtual bool answered() const { return true; }
  /// For an owner that is about to destroy it. Returns the unfinished requests.
  std::vector<Request> abandon() { return exchange_.abandon(); }

 protected:
  /// `peer` is what reasons call the other end.
  Link(const Setting& setting, Exchange::Side side, Exchange::Medium medium, std::string peer);

  virtual void transmit(Buffer note, Blob blob) = 0;
  void end(std::string reason);
  /// Ends it for a fault of the peer's, who is told.
  void lose(std::string_view cause);
  [[nodiscard]] bool ended() const { return ended_; }

  /// A handler that does nothing once the link is gone or has ended.
  template <class Call>
  auto while_open(Call call) {
    return [weak = weak_from_this(), call](boost::system::error_code error) {
      const auto self = weak.lock();
      if (!error && self && !self->ended_) call();
    };
  }

 private:
  void watch();
  void tick();

  Exchange exchange_;
  std::string peer_;
  std::chrono::milliseconds silence_limit_;
  boost::asio::steady_timer timer_;
  bool watching_ = false;
  int silent_ticks_ = 0;
  bool ended_ = false;
};

}  // namespace kernelcast::store
