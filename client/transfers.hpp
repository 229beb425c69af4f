// The large values that are on their way to or from the client, for its present connection.
#pragma once

#include <map>
#include <set>

#include "client/carrier.hpp"
#include "client/uplink.hpp"
#include "client/window.hpp"

namespace kernelcast::detail {

/// A report of a transfer that isn't under way changes nothing here.
class Transfers {
 public:
  /// A push is tried again only when the scheduler asks, so it was there for each of these.
  static constexpr int most_push_troubles = 3;

  Transfers(Carrier& carrier, Uplink& uplink, Window& window)
      : carrier_(&carrier), uplink_(&uplink), window_(&window) {}

  void push(wire::TaskId value, store::Blob blob);
  /// Copies it to a new blob, once the window takes another push.
  void push_again(wire::TaskId value, Bytes content);
  void on_pushed(wire::TaskId value, std::string trouble);
  /// The last trouble of a value that isn't worth another push. Otherwise null.
  [[nodiscard]] const std::string* why_given_up(wire::TaskId value) const;
  /// Returns whether there was one.
  bool drop_push(wire::TaskId value);

  /// Takes the place of an earlier fetch of the value, whose source may be frozen.
  void fetch(const wire::Fetch& order);
  /// Returns whether it was under way.
  bool on_fetched(wire::TaskId value, const std::string& trouble);
  void drop_fetch(wire::TaskId value);

  void drop_all();

 private:
  struct Troubles {
    int count = 0;
    std::string last;
  };

  [[nodiscard]] wire::ValueId id_of(wire::TaskId value) const { return {uplink_->client(), value}; }
  bool end_push(wire::TaskId value);
  void start_waiting();
  void on_trouble(wire::TaskId value, std::string trouble);

  Carrier* carrier_;
  Uplink* uplink_;
  Window* window_;
  std::map<wire::TaskId, std::size_t> pushing_bytes_;
  std::map<wire::TaskId, Bytes> waiting_;
  std::map<wire::TaskId, Troubles> troubles_;
  std::set<wire::TaskId> fetching_;
};

}  // namespace kernelcast::detail
