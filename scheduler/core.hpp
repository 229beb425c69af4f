// The scheduler's decisions, as a state machine without I/O: events in, messages out.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// For one thread.
class Core {
 public:
  /// `archive` and `storage` outlive this, and `published` is what the first held at the start.
  Core(Archive& archive, Storage& storage, std::vector<Publication> published = {},
       Limits limits = {});

  /// Throws an Error if the peer breaks the protocol. `on_closed` must then follow. A connection
  /// whose peer has made a later one breaks it with anything that it still sends.
  void on_envelope(PeerId peer, const Bytes& envelope, Time now);
  void on_closed(PeerId peer, Time now);
  /// A congested client's tasks stay where they are, since their results would pile up here.
  void on_congestion(PeerId peer, bool congested);

  /// Whether the peer has said that it is a client or a worker.
  [[nodiscard]] bool knows(PeerId peer) const;

  [[nodiscard]] bool is_worker(PeerId peer) const;
  /// The requests that are for the keeper of jobs, which answers them itself.
  std::vector<std::pair<PeerId, wire::JobRequest>> take_job_requests() {
    return std::exchange(job_requests_, {});
  }

  /// A value has come onto the storage's shelf.
  void on_pushed(ValueId value, std::uint64_t size_bytes, Time now);
  /// The storage's answers. `content` is empty if the value couldn't be read.
  void on_hashed(ValueId value, const std::optional<Digest>& content, Time now);
  void on_recalled(const Digest& call, const std::optional<Packed>& results, Time now);
  void on_kept(const Digest& call, Time now);

  /// Says goodbye to everyone.
  void stop();
  [[nodiscard]] bool stopped() const { return stopped_; }

  /// Hands out tasks, and returns all that there is to send. Calling it after several events
  /// rather than after each is what makes batches.
  std::map<PeerId, wire::Outbox> take_mail(Time now);
  /// When to call `take_mail` again if nothing happens. Empty while nothing waits.
  [[nodiscard]] std::optional<Time> wake_time() const;

  [[nodiscard]] Status status() const;
  /// Leaves nothing to send, so `take_mail` needn't follow.
  wire::activity::Report activity(const wire::activity::Query& query, Time now);
  /// For reports to pass on.
  void set_dashboard_link(std::string link) { state_.history.dashboard_link = std::move(link); }
  [[nodiscard]] const State& state() const { return state_; }

 private:
  void on_stranger_message(PeerId peer, const wire::Message& message);
  void on_client_message(Client& client, const wire::Message& message, const Bytes& records);
  void on_worker_message(Worker& worker, const wire::Message& message, const Bytes& records);

  Archive& archive_;
  State state_;
  std::vector<std::pair<PeerId, wire::JobRequest>> job_requests_;
  bool stopped_ = false;
};

}  // namespace kernelcast::scheduler
