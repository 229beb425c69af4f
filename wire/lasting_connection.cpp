#include "wire/lasting_connection.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "support/log.hpp"

namespace kernelcast::wire {
namespace {

constexpr std::chrono::milliseconds redial_pause{100};
/// A tick that comes later than this means that this process was suspended, which isn't waiting.
constexpr std::chrono::milliseconds longest_tick{500};

}  // namespace

LastingConnection::LastingConnection(boost::asio::io_context& io, Destination destination,
                                     std::string own_setting, Listener& listener)
    : io_(io),
      destination_(std::move(destination)),
      own_setting_(std::move(own_setting)),
      listener_(listener),
      timer_(io) {
  dial();
}

void LastingConnection::send(std::vector<Buffer> envelopes) {
  if (closed_) return;
  if (usable_) return connection_->send(std::move(envelopes));
  std::ranges::move(envelopes, std::back_inserter(unsent_));
}

bool LastingConnection::on_welcome(const Welcome& terms) {
  timeout_ = destination_.reconnect_timeout.value_or(Seconds(terms.reconnect_timeout_s));
  temporary_ = terms.temporary;
  if (!addresses_) addresses_.emplace(destination_.cluster, destination_.file);
  if (!absence_) return false;
  log::warning("reconnected to the scheduler after {:.1f} s", absence_->waited.count());
  absence_.reset();
  return true;
}

void LastingConnection::stop_waiting() {
  patient_ = false;
  if (absence_) give_up(absence_->loss);
}

void LastingConnection::on_closed(const std::string& reason) {
  usable_ = false;
  if (closed_) return;
  const Connection::Ending ending = connection_->ending();
  if (!addresses_ || !patient_ || ending == Connection::Ending::refused) return give_up(reason);
  if (temporary_ && ending == Connection::Ending::gone) {
    return give_up(absence_ ? absence_->loss : reason);
  }
  if (!absence_) {
    absence_ = {reason, Clock::now()};
    if (timeout_ <= Seconds()) return time_out();
    log::warning("{}; waiting up to {:g} s for it", reason, timeout_.count());
    tick_after({});
  }
  unsent_.clear();
  listener_.on_interrupted();
}

void LastingConnection::dial() {
  connection_.emplace(io_, destination_.cluster, static_cast<Connection::Listener&>(*this),
                      Connection::Options{.heartbeats = true});
  usable_ = true;
  connection_->send(std::exchange(unsent_, {}));
}

void LastingConnection::tick_after(Clock::duration pause) {
  timer_.expires_after(pause);
  timer_.async_wait([this](boost::system::error_code error) {
    if (!error && absence_ && !closed_) tick();
  });
}

void LastingConnection::tick() {
  const Time now = Clock::now();
  absence_->waited +=
      std::min<Seconds>(now - std::exchange(absence_->last_tick, now), longest_tick);
  if (absence_->waited >= timeout_) return time_out();
  if (!usable_) {
    destination_.cluster = addresses_->current();
    addresses_->refresh();
    dial();
  }
  tick_after(redial_pause);
}

void LastingConnection::time_out() {
  give_up(fmt::format(
      "{}, and it wasn't back within {:g} s. To wait longer, set {}{} or "
      "KERNELCAST_RECONNECT_TIMEOUT",
      absence_->loss, timeout_.count(),
      destination_.reconnect_timeout ? "" : "the scheduler's --reconnect-timeout, ", own_setting_));
}

void LastingConnection::give_up(const std::string& reason) {
  if (std::exchange(closed_, true)) return;
  unsent_.clear();
  // An attempt that is under way must not succeed after all. It may be the caller.
  timer_.expires_after({});
  timer_.async_wait([this](boost::system::error_code /*error*/) { connection_.reset(); });
  listener_.on_closed(reason);
}

}  // namespace kernelcast::wire
