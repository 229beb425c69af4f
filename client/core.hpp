// The client's decisions, as a state machine without I/O: calls and messages in, messages out.
//
// core.cpp has the connection, core_tasks.cpp single tasks, core_maps.cpp maps, core_values.cpp
// the lives of values that tasks name, core_transfers.cpp the large ones' comings and goings, and
// core_recovery.cpp what follows a lost connection or a lost value.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "client/backlog.hpp"
#include "client/core_records.hpp"
#include "client/lineage.hpp"
#include "client/requests.hpp"
#include "client/transfers.hpp"
#include "support/id_table.hpp"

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
  Core(wire::ClientId id, std::string host, Carrier& carrier,
       std::size_t max_lineage_bytes = wire::max_lineage_bytes);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core() = default;

  /// Whether it fits in the window now. Throws a LimitError if it never will.
  [[nodiscard]] bool has_room(const Call& call) const;
  [[nodiscard]] bool has_room(const Packed& put) const;
  /// These two may be called only if `has_room`.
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
  void release(wire::KernelRef ref) { offers_.release(ref); }

  /// Gives the message a request number, and sends it to each connection until one answers.
  template <class Request>
  wire::RequestId ask(Request message) {
    const wire::RequestId request = message.request = requests_.new_number();
    requests_.ask(request, std::move(message));
    return request;
  }
  std::optional<wire::Message> take_reply(wire::RequestId request) {
    return requests_.take_reply(request);
  }
  /// Nobody will take the reply.
  void abandon(wire::RequestId request) { requests_.abandon(request); }
  /// Is answered by closing.
  void stop_cluster();

  /// The connection was lost, or an attempt to make one failed. The outbox then holds what is to
  /// open the next.
  void start_over(Time now);
  /// When `advance` is next due.
  [[nodiscard]] std::optional<Time> deadline() const { return uplink_.deadline(); }
  void advance(Time now);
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

  [[nodiscard]] bool welcomed() const { return terms().has_value(); }
  [[nodiscard]] bool connected() const { return uplink_.connected(); }
  /// Whether the scheduler has been told of all its tasks and values.
  [[nodiscard]] bool resumed() const { return uplink_.resumed(); }
  [[nodiscard]] const std::optional<wire::Welcome>& terms() const { return uplink_.terms(); }
  [[nodiscard]] const std::optional<Failure>& closed() const { return closed_; }
  /// Whether the scheduler said that the cluster has ended.
  [[nodiscard]] bool dismissed() const { return dismissed_; }
  [[nodiscard]] std::uint64_t slots() const { return uplink_.slots(); }
  /// How many values it keeps track of.
  [[nodiscard]] std::size_t values() const { return values_.size(); }
  [[nodiscard]] std::size_t lineage_bytes() const { return lineage_.size_bytes(); }
  wire::Outbox& outbox() { return uplink_.outbox(); }

  /// Makes the next return of credit count as news.
  void want_room() { room_wanted_ = true; }
  /// Whether anything has happened, since the last call, that a sleeping thread may wait for.
  bool take_news() { return std::exchange(news_, false); }

 private:
  void on_message(wire::Received& received, Time now);
  void on_reply(wire::RequestId request, wire::Message reply);
  void on_capacity(std::uint64_t slots, Time now);
  void ask_for_receipt();
  std::vector<Ticket*> unfinished();
  void return_room() { news_ = std::exchange(room_wanted_, false) || news_; }

  /// Adds to `references` if the arguments go apart.
  wire::TaskId send_task(Ticket& ticket, Call& call, Buffer& references, MapPlan::Piece piece,
                         Time now);
  void report_task(wire::TaskId task, const Pending& pending);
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
  void repeat_piece(wire::TaskId task, Time now);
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

  void keep_content(Named& value, const Packed& packed);
  void send_value(wire::TaskId id, Named& value, Packed packed);
  void on_stored(Ticket& ticket, Time now);
  void on_fetch(const wire::Fetch& order);
  void take_fetched(wire::TaskId id, Fetched fetched, Time now);
  void settle_stored(Ticket::Stored& stored);
  void rescue_more(Time now);
  void lose_stored(const Failure& failure);

  void on_welcome(wire::Welcome welcome, Time now);
  void resume();
  void on_want_value(const wire::WantValue& want, Time now);
  /// Sends the value's content, or the task that made it. False if it has neither.
  bool supply(wire::TaskId id, const Named* value);
  void on_lost(wire::TaskId id, const Failure& failure);
  std::optional<Failure> lost_input_of(const KeptTask& task);
  void lose(wire::TaskId id, const Failure& failure);

  Carrier* carrier_;
  Uplink uplink_;
  Offers offers_{uplink_};
  Requests requests_{uplink_, offers_};
  std::optional<Failure> closed_;
  bool stopping_ = false;
  bool dismissed_ = false;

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
  Lineage lineage_;
  Transfers transfers_{*carrier_, uplink_, window_};

  bool room_wanted_ = false;
  bool news_ = false;
};

}  // namespace kernelcast::detail
