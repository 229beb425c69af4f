// A client's questions to the scheduler, which each new connection is asked until one answers.
#pragma once

#include <map>
#include <optional>

#include "client/offers.hpp"

namespace kernelcast::detail {

class Requests {
 public:
  Requests(Uplink& uplink, const Offers& offers) : uplink_(&uplink), offers_(&offers) {}

  wire::RequestId new_number() { return ++last_; }
  /// Awaits the reply to a message that another sends.
  void expect(wire::RequestId request) { open_[request]; }
  void ask(wire::RequestId request, wire::Message question);
  /// Nobody will take the reply.
  void abandon(wire::RequestId request) { open_.erase(request); }

  void start_over();
  /// Sends those that this connection hasn't been asked, and can answer by now.
  void send_due();
  /// Returns whether anyone awaits it.
  bool on_reply(wire::RequestId request, wire::Message reply);
  std::optional<wire::Message> take_reply(wire::RequestId request);

 private:
  struct Open {
    std::optional<wire::Message> question;  ///< Until it is answered.
    std::optional<wire::Message> reply;
    bool sent = false;
  };

  void send_if_due(Open& open);

  Uplink* uplink_;
  const Offers* offers_;
  wire::RequestId last_ = 0;
  std::map<wire::RequestId, Open> open_;
};

}  // namespace kernelcast::detail
