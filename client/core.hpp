// The client's decisions, as a state machine without I/O: calls and messages in, messages out.
//
// core.cpp has the connection, core_tasks.cpp single tasks, core_maps.cpp maps, core_values.cpp
// the lives of values that tasks name, and core_transfers.cpp the large ones' comings and goings.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "client/backlog.hpp"
#include "client/carrier.hpp"
#include "client/ticket.hpp"
#include "client/window.hpp"
#include "support/id_table.hpp"
#include "wire/envelope.hpp"

namespace kernelcast::detail {

struct Call {
  wire::RunOptions options;
  Packed arguments;
  std::span<const Need> needs{};  ///< In the inputs' order.
  Buffer description{};           ///< If it is to be memoized.

  [[nodiscard]] Load load() const {
    const std::size_t references = needs.size() + (arguments.large ? 1 : 0);
    return {arguments.small.size() + (references * sizeof(wire::Reference)) + description.size(),
            arguments.large_bytes()};
  }
};

/// For one thread at a time. Nothing new may be started before it is `welcomed`, or once it is
/// `closed`. A Ticket that is handed in stays where it is until it is done and not tracked, or else
/// abandoned.
class Core {
 public:
  struct Offered {
    wire::KernelRef ref{};
    wire::RequestId request = 0;
  };

  /// `host` is as in a Location.
  Core(wire::ClientId id, std::string host, Carrier& carrier);

  /// Whether it fits in the window now. Throws a LimitError if it never will.
  [[nodiscard]] bool has_room(const Call& call) const;
  [[nodiscard]] bool has_room(const Packed& put) const;
  /// These two have room.
  void submit(Ticket& ticket, Call& call, Time now);
  void put(Ticket& ticket, Packed value);
  void start_map(Ticket& ticket, Time now);
  /// The ticket isn't done yet.
  void cancel(Ticket& ticket, Time now);
  /// Ends a ticket that has no task on the cluster with the failure of an input.
  void inherit(Ticket& ticket, const Failure& cause);
  /// Its future has gone. What other tasks need of it goes on.
  void abandon(Ticket& ticket, Time now);
  /// Has its result fetched, now or once it is done, if that is stored.
  void want(Ticket& ticket, Time now);
  /// False if there is nothing left to wait for, and then the watcher is not told.
  bool watch(Ticket& ticket, Ticket::Watcher watcher, Time now);

  /// Holds a definition on the cluster until `release`, uploading it if asked. With `confirm`, the
  /// request is answered once the scheduler has it.
  Offered offer(const wire::Identity& identity, Bytes body, bool confirm);
  void release(wire::KernelRef ref);

  /// Gives the message a request number, and sends it.
  template <class Request>
  wire::RequestId ask(Request message) {
    message.request = open_request();
    outbox_.add(std::move(message));
    return last_request_;
  }
  std::optional<wire::Message> take_reply(wire::RequestId request);
  /// Nobody will take the reply.
  void abandon(wire::RequestId request) { replies_.erase(request); }
  /// Is answered by closing.
  void stop_cluster();

  /// Throws an Error if the scheduler breaks the protocol.
  void on_envelope(const Bytes& envelope, Time now);
  /// `trouble` is empty if all went well.
  void on_pushed(wire::TaskId value, std::string trouble);
  void on_fetched(wire::TaskId value, Fetched fetched, const std::string& trouble, Time now);

  /// Ends all that is unfinished with this failure, and fetches the stored results that are held
  /// and were never passed on. `close` follows, best once it is no longer `rescuing`.
  void leave(const Failure& failure, Time now);
  [[nodiscard]] bool rescuing() const { return !rescues_.empty(); }
  /// Ends all that is unfinished with this failure. Only the first call counts.
  void close(const Failure& failure);

  [[nodiscard]] bool welcomed() const { return scheduler_.has_value(); }
  [[nodiscard]] const std::optional<Failure>& closed() const { return closed_; }
  /// Whether the scheduler said that the cluster has ended.
  [[nodiscard]] bool dismissed() const { return dismissed_; }
  [[nodiscard]] std::uint64_t slots() const { return slots_; }
  /// How many values it keeps track of.
  [[nodiscard]] std::size_t values() const { return values_.size(); }
  wire::Outbox& outbox() { return outbox_; }

  /// Makes the next return of credit count as news.
  void want_room() { room_wanted_ = true; }
  /// Whether anything has happened, since the last call, that a sleeping thread may wait for.
  bool take_news() { return std::exchange(news_, false); }

 private:
  struct Pending {
    Ticket* ticket;
    Time sent;
    Load load;
    MapPlan::Piece piece;
    wire::TaskId apart = 0;  ///< The value that is its arguments, if any.
    float run_s = 0;
    bool fetching = false;  ///< A piece that has ended, and whose stored result is on its way.
  };

  /// A map's stacked result, which tasks name before there is one.
  struct Promise {
    wire::TaskId map = 0;
    Stacking stacking;
  };

  /// A value that is on the cluster, or that unfinished tasks or maps need.
  struct Named {
    Ticket* ticket = nullptr;  ///< Null for one that never had a future.
    std::unique_ptr<Ticket> orphan{};
    std::shared_ptr<const RemoteKernel> orphan_kernel{};
    /// Those who may yet name it: its future, maps and promises.
    std::uint32_t holders = 1;
    std::uint32_t dependants = 0;  ///< Unfinished tasks that have named it.
    /// The maps and promises to tell of its end.
    std::vector<wire::TaskId> waiters{};
    std::optional<Promise> promise{};
    std::unique_ptr<Failure> lost{};
    std::size_t pushing_bytes = 0;
    bool on_cluster = false;  ///< It is kept there until a Free.
    bool freed = false;
    bool passed = false;    ///< Some task or map has had it as an argument.
    bool answered = false;  ///< A WantValue needs no answer.
  };

  /// A kernel whose orphans may still need it uploaded.
  struct Pin {
    std::size_t orphans = 0;
    bool released = false;
  };

  wire::RequestId open_request();
  void on_message(wire::Received& received, Time now);
  void on_reply(wire::RequestId request, wire::Message reply);
  void on_want(const Digest& id);
  void ask_for_receipt();
  std::vector<Ticket*> unfinished();
  void return_room() { news_ = std::exchange(room_wanted_, false) || news_; }

  /// Adds to `references` if the arguments go apart.
  wire::TaskId send_task(Ticket& ticket, Call& call, Buffer& references, MapPlan::Piece piece,
                         Time now);
  Pending take_pending(wire::TaskId task);
  void on_results(const wire::Results& head, ByteSpan records, Time now);
  void on_task_result(Ticket& ticket, const wire::ResultRecord& result, Time now);
  void withdraw(Ticket& ticket);
  void fail(Ticket& ticket, const Failure& failure);
  void finish(Ticket& ticket);
  /// The ticket's result couldn't be taken.
  void give_up(Ticket& ticket, const std::exception& error);
  static void tell(const std::vector<Ticket::Watcher>& watchers);

  void link_map(Ticket& ticket, Time now);
  void feed(Ticket& ticket, Time now);
  /// False if there is no room.
  bool send_piece(Ticket& ticket, MapPlan::Piece piece, Time now);
  void feed_starved(Time now);
  void on_piece_result(Ticket& ticket, const wire::ResultRecord& result, Time now);
  void on_piece_fetched(wire::TaskId task, const Fetched& fetched, Time now);
  void on_piece_lost(wire::TaskId task, const Failure& failure);

  Named& track(Ticket& ticket);
  /// These give the ID under which the cluster has or will have the value, and hold it once.
  wire::TaskId hold(const Need& need);
  wire::TaskId hold_promise(Named& map, Stacking stacking);
  wire::TaskId hold_put(Packed value);
  void let_go(wire::TaskId value);
  /// Turns a hold into a task's dependence.
  void depend_on(wire::TaskId value);
  void end_dependence(wire::TaskId value);
  std::optional<Failure> cause_of(const Ticket& source);
  /// Of an `inherited` result.
  Failure cause_of(const wire::ResultRecord& result);
  void adopt(Named& value);
  /// Draws all consequences of what has ended or been let go, without recursion.
  void settle(Time now);
  void review(wire::TaskId id, Time now);
  void keep_promise(wire::TaskId id, const Ticket& map);
  void forget(wire::TaskId id, Named& value);
  void on_want_value(wire::TaskId id);

  void send_value(wire::TaskId id, Named& value, Packed packed);
  void on_stored(Ticket& ticket, Time now);
  void on_fetch(const wire::Fetch& order);
  void on_lost(wire::TaskId id, const Failure& failure);
  void settle_stored(Ticket::Stored& stored);
  void rescue_more(Time now);
  void lose_stored(const Failure& failure);

  wire::ClientId id_;
  Carrier* carrier_;
  wire::Outbox outbox_;
  std::optional<wire::Location> scheduler_;
  std::optional<Failure> closed_;
  bool gone_ = false;  ///< It has said Goodbye.
  bool dismissed_ = false;
  std::uint64_t slots_ = 0;

  IdTable<Pending> pending_;
  wire::TaskId last_task_ = 0;
  Window window_;
  Backlog backlog_;
  std::unordered_set<Ticket*> maps_;
  std::deque<Ticket*> starved_;
  std::set<std::string> worker_names_;

  IdTable<Named> values_;
  std::vector<wire::TaskId> to_review_;
  std::deque<wire::TaskId> rescues_;

  wire::RequestId last_request_ = 0;
  /// By KernelRef. Numbers are used again, which keeps them short on the wire.
  std::vector<wire::Upload> held_;
  std::vector<wire::KernelRef> free_refs_;
  std::map<wire::KernelRef, Pin> pins_;
  std::map<wire::RequestId, std::optional<wire::Message>> replies_;  ///< Empty until they come.
  bool room_wanted_ = false;
  bool news_ = false;
};

}  // namespace kernelcast::detail
