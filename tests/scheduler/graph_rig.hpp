// The scheduler's state machine for tests of graphs, with what it sends written out as text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/letters.hpp"
#include "invariants.hpp"
#include "pretended.hpp"

namespace kernelcast::testing {

/// Clients and workers go by their names. A worker's host is its name's first letter, or the
/// scheduler's if that is "h". There is one kernel, and to begin with one client, "me".
class GraphRig {
 public:
  using Name = std::string;
  static constexpr std::uint64_t large_bytes = 100'000'000;

  explicit GraphRig(scheduler::Limits limits = {});
  /// Fails the test unless the clients' leaving leaves nothing.
  ~GraphRig();

  /// A name that has been added before comes back on a new connection.
  void add_client(const Name& name);
  void add_worker(const Name& name, std::uint32_t slots = 1, const Digest& libraries = {});
  /// Likewise, with `client`'s large values and running tasks as remnants.
  void return_worker(const Name& name, const Ids& stored, const Ids& running = {},
                     std::uint32_t slots = 1);
  /// Lets that time pass.
  void wait(std::chrono::nanoseconds time);
  [[nodiscard]] wire::PeerId peer(const Name& name) const { return peers_.at(name); }
  void leave(const Name& name);
  /// Runs one task, from which the scheduler learns how long the kernel takes.
  void teach(const Name& worker, float seconds);

  /// What the peer has been sent since it was last asked, such as "put 1, run 2, free 1".
  std::string news(const Name& name);

  // What `client` sends.
  void submit(wire::TaskId task, const Ids& inputs = {});
  void submit_memoized(wire::TaskId task, char call, const Ids& inputs = {});
  void submit_piece(wire::TaskId task, std::uint32_t rows);
  void redo(wire::TaskId task, const Ids& inputs = {});
  void hold(wire::TaskId id) { send(client, wire::Hold{}, id); }
  void resume() { send(client, wire::Resumed{}); }
  void put_small(wire::TaskId id);
  void put_large(wire::TaskId id);
  void announce_large(wire::TaskId id);
  void free(wire::TaskId id) { send(client, wire::Free{}, id); }
  void cancel(wire::TaskId id) { send(client, wire::Cancel{}, id); }
  void get(wire::TaskId id) { send(client, wire::Get{id}); }

  // What others send about `client`'s tasks and values.
  void finish(const Name& worker, wire::TaskId task, bool kept = false);
  void store(const Name& worker, wire::TaskId task);
  void fail(const Name& worker, wire::TaskId task, FailureKind kind = FailureKind::kernel);
  void hand_back(const Name& worker, wire::TaskId task);
  void moved(const Name& name, wire::TaskId id, const std::string& trouble = "");
  /// Answers the latest probe that the worker was sent.
  void answer_probe(const Name& worker);
  void pushed(wire::TaskId id);
  /// Until the disk has nothing left to do.
  void run_disk();

  template <class Head, class... Records>
  void send(const Name& name, const Head& head, const Records&... records) {
    core.on_envelope(peers_.at(name), envelope_with(head, records...), now);
    settle();
  }
  /// Makes the calls with no dispatch between them.
  template <class Calls>
  void at_once(Calls calls) {
    paused_ = true;
    calls();
    paused_ = false;
    settle();
  }
  void settle();

  [[nodiscard]] std::uint16_t attempt_of(wire::TaskId id) const { return attempts_.at(value(id)); }
  [[nodiscard]] wire::ValueId value(wire::TaskId id) const;
  [[nodiscard]] bool is_empty() const { return holds_nothing(core.state()); }

  PretendedArchive archive;
  PretendedStorage storage;
  scheduler::Core core;
  Time now;
  Name client = "me";
  wire::RunOptions options;
  float run_s = 1;
  std::string last_failure;  ///< The message of the latest that any client was sent.
  std::string last_loss;     ///< Of the latest WantValue.
  std::string small_result = "small";
  bool checks_each_step = true;
  bool compiles = true;  ///< Whether workers answer each definition, at once.

 private:
  struct Member {
    std::uint64_t id = 0;
    std::uint32_t generation = 0;
  };

  Member connect(const Name& name);
  void join(const Name& name, std::uint32_t slots, const Digest& libraries,
            std::vector<wire::Remnant> remnants);
  void submit(wire::TaskId task, const Ids& inputs, ByteSpan description);
  void report(const Name& worker, wire::ResultRecord result);
  void note(wire::PeerId peer, const wire::Received& received);
  std::string describe(const wire::ResultRecord& result);

  std::map<Name, wire::PeerId> peers_;
  std::map<wire::PeerId, std::string> news_;
  std::map<Name, Member> members_;
  std::uint64_t connections_ = 0;
  std::map<wire::ValueId, std::uint16_t> attempts_;
  std::map<wire::PeerId, Digest> libraries_;
  std::map<wire::PeerId, wire::RequestId> probes_;
  std::vector<std::pair<wire::PeerId, wire::KernelRef>> definitions_;  ///< Yet to be answered.
  bool paused_ = false;
};

}  // namespace kernelcast::testing
