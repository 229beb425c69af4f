// The client's decisions, as a state machine without I/O: calls and messages in, messages out.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "client/ticket.hpp"
#include "support/id_table.hpp"
#include "wire/envelope.hpp"

namespace kernelcast::detail {

/// For one thread at a time. Nothing but `close` may be asked of it before it is `welcomed`, or
/// once it is `closed`. A Ticket that is handed in stays where it is until it is done.
class Core {
 public:
  struct Offered {
    wire::KernelRef ref{};
    wire::RequestId request = 0;
  };

  explicit Core(wire::ClientId id);

  /// Whether a task with these arguments fits in the window now. Throws a LimitError if it never
  /// will.
  [[nodiscard]] bool has_room(std::size_t argument_bytes) const;
  /// It has room.
  void submit(Ticket& ticket, const wire::RunOptions& options, ByteSpan arguments, Time now);
  void start_map(Ticket& ticket, Time now);
  /// The ticket isn't done yet.
  void cancel(Ticket& ticket, Time now);
  /// Likewise. The watcher is told once it is.
  static void watch(Ticket& ticket, Ticket::Watcher watcher);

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
  /// Ends all that is unfinished with this failure. Only the first call counts.
  void close(const Failure& failure);

  [[nodiscard]] bool welcomed() const { return limits_.has_value(); }
  [[nodiscard]] const std::optional<Failure>& closed() const { return closed_; }
  /// Whether the scheduler said that the cluster has ended.
  [[nodiscard]] bool dismissed() const { return dismissed_; }
  wire::Outbox& outbox() { return outbox_; }

  /// Makes the next return of credit count as news.
  void want_room() { room_wanted_ = true; }
  /// Whether anything has happened, since the last call, that a sleeping thread may wait for.
  bool take_news() { return std::exchange(news_, false); }

 private:
  struct Pending {
    Ticket* ticket;
    Time sent;
    std::size_t cost_bytes;
    MapPlan::Piece piece;
  };

  wire::TaskId send_task(Ticket& ticket, const wire::RunOptions& options, ByteSpan arguments,
                         MapPlan::Piece piece, Time now);
  wire::RequestId open_request();
  Pending take_pending(wire::TaskId task);
  void on_results(const wire::Results& head, ByteSpan records, Time now);
  void on_task_result(Ticket& ticket, const wire::ResultRecord& result);
  /// False if that ended the whole map.
  bool on_piece_result(Ticket& ticket, MapPlan::Piece piece, const wire::ResultRecord& result);
  void on_reply(wire::RequestId request, wire::Message reply);
  void on_want(const Digest& id);
  void feed(Ticket& ticket, Time now);
  void feed_starved(Time now);
  void withdraw(Ticket& ticket);
  void fail(Ticket& ticket, const Failure& failure);
  void finish(Ticket& ticket);

  wire::Outbox outbox_;
  std::optional<wire::Welcome> limits_;
  std::optional<Failure> closed_;
  bool dismissed_ = false;
  std::uint64_t slots_ = 0;

  IdTable<Pending> pending_;
  wire::TaskId last_task_ = 0;
  std::size_t window_used_bytes_ = 0;
  std::unordered_set<Ticket*> maps_;
  std::deque<Ticket*> starved_;
  Buffer piece_arguments_;
  std::set<std::string> worker_names_;

  wire::RequestId last_request_ = 0;
  /// By KernelRef. Numbers are used again, which keeps them short on the wire.
  std::vector<wire::Upload> held_;
  std::vector<wire::KernelRef> free_refs_;
  std::map<wire::RequestId, std::optional<wire::Message>> replies_;  ///< Empty until they come.
  bool room_wanted_ = false;
  bool news_ = false;
};

}  // namespace kernelcast::detail
