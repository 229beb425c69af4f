// The connections that a depot makes: which one a request takes, and what follows when one ends.
#pragma once

#include <deque>
#include <map>

#include "store/link.hpp"
#include "support/time.hpp"
#include "wire/connection.hpp"

namespace kernelcast::store {

/// Belongs to the depot's thread. Every request reaches `Premises::on_finished`, unless dropped.
class Dispatch {
 public:
  Dispatch(const Link::Setting& setting, wire::ClusterFile cluster, std::string host)
      : setting_(setting), cluster_(std::move(cluster)), host_(std::move(host)) {}

  void start(Request request);
  void drop(wire::ValueId value);
  /// Gives requests that wait for a connection the place of any that is idle by now.
  void resume();
  /// As `Depot::on_reconnected`.
  void start_over(wire::ClusterFile cluster);

 private:
  /// Apart from those to the scheduler. Each takes up to four descriptors.
  static constexpr std::size_t most_links = 32;
  static constexpr std::chrono::minutes memory_of_trouble{1};

  /// A place, and one of the two ways to it.
  struct Way {
    bool on_host = false;
    bool to_scheduler = false;
    std::string socket;
    std::vector<std::string> urls;
    auto operator<=>(const Way&) const = default;
  };

  struct Open {
    std::shared_ptr<Link> link;
    Time used;
  };

  struct Barred {
    std::string reason;
    Time until;
  };

  [[nodiscard]] bool shares_host(const wire::Location& place) const;
  /// False, leaving the request as it was, if it has to wait for a connection.
  bool place(Request& request);
  bool make_room();
  /// Throws if it can't even try.
  void open(const Way& way);
  /// Lifts the bar if the last try was answered, and otherwise sees that one is under way.
  void try_barred(const Way& way);
  std::shared_ptr<Link> connect(const Way& way);
  void on_ended(const Way& way, Link::Ending ending);
  void bar(const Way& way, const std::string& reason);
  [[nodiscard]] const std::string* why_barred(const Way& way) const;

  Link::Setting setting_;
  wire::ClusterFile cluster_;
  std::string host_;
  /// Made on first need, as it starts threads.
  std::shared_ptr<zmq::context_t> context_;
  std::map<Way, Open> links_;
  std::map<Way, Barred> barred_;
  std::deque<Request> waiting_;
};

}  // namespace kernelcast::store
