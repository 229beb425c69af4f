// Checks the promises that show in one connection's messages.
#pragma once

#include <map>
#include <set>

#include "simulator/world.hpp"

namespace kernelcast::simulator {

class Monitor {
 public:
  Monitor(World& world, bool of_client) : world_(world), of_client_(of_client) {}

  void on_sent_by_scheduler(const Bytes& envelope);
  void on_delivered(const Bytes& envelope, bool to_scheduler);
  /// The scheduler has had a sign of life.
  void on_heard() { heard_ = world_.now(); }
  /// The scheduler has given the worker up.
  void on_worker_lost(bool poisoned);

 private:
  using Attempt = std::pair<wire::ValueId, std::uint16_t>;

  void on_from_client(const wire::Received& received);
  void on_to_client(const wire::Received& received);
  void on_from_worker(const wire::Received& received);
  void on_to_worker(const wire::Received& received);
  void on_submitted(const wire::TaskRecord& task);

  World& world_;
  bool of_client_;
  Time heard_;

  wire::ClientId client_{};
  std::multiset<Digest> wanted_;
  /// Tasks that may yet get a result, and what each takes of the window.
  std::map<wire::TaskId, std::size_t> unanswered_;
  std::size_t window_bytes_ = 0;

  std::map<wire::KernelRef, Digest> defined_;
  std::multiset<Attempt> attempts_;
  /// When the worker had last been heard, as each errand was sent to it.
  std::map<std::uint64_t, Time> errands_;
};

}  // namespace kernelcast::simulator
