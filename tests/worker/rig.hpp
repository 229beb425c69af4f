// The worker's state machine, with pretended compilers, runners, storage and time.
#pragma once

#include <map>
#include <set>

#include "harness/letters.hpp"
#include "wire/limits.hpp"
#include "worker/core.hpp"

namespace kernelcast::testing {

inline wire::ValueId value(wire::TaskId task) { return {{}, task}; }

/// A large result, of a mebibyte.
inline worker::Runners::Result stored() {
  static constexpr std::uint64_t size_bytes = wire::mebibyte;
  return {wire::Outcome::stored, as_bytes(std::span(&size_bytes, 1))};
}

/// Its lists hold the worker's numbers for kernels.
struct PretendedCompilers final : worker::Compilers {
  void look_up(const wire::Define& definition) override {
    looked_up.push_back(static_cast<int>(definition.kernel));
  }
  void build(const wire::Define& definition) override {
    builds.push_back(static_cast<int>(definition.kernel));
  }
  void drop(wire::KernelRef kernel) override { dropped.push_back(static_cast<int>(kernel)); }

  std::vector<int> looked_up;
  std::vector<int> builds;
  std::vector<int> dropped;
};

struct PretendedStorage final : worker::Storage {
  void keep(wire::ValueId name, store::Blob /*blob*/) override {
    shelf.insert(name.task);
    counted.memory_bytes += wire::mebibyte;
  }
  void drop(wire::ValueId name) override {
    shelf.erase(name.task);
    dropped.push_back(name.task);
  }
  void fetch(const wire::Fetch& /*order*/, Ticket ticket) override { tickets.push_back(ticket); }
  void push(wire::ValueId name, const wire::Location& /*scheduler*/) override {
    pushed.push_back(name.task);
  }
  void hash(wire::ValueId name) override { hashed.push_back(name.task); }
  bool crowded() override { return is_crowded; }
  wire::DepotCounts counts() override { return counted; }

  std::set<wire::TaskId> shelf;
  std::vector<Ticket> tickets;
  Ids dropped;
  Ids pushed;
  Ids hashed;
  bool is_crowded = false;
  wire::DepotCounts counted;
};

class Rig final : worker::Runners {
 public:
  using SlotIndex = worker::SlotIndex;

  struct Runner {
    Ids batch;
    worker::Batch given;
    std::size_t started = 0;
    std::size_t finished = 0;
    bool killed = false;
    std::string last_output;
    std::optional<Time> since;
  };

  /// Tasks expected to take this long never share a batch.
  static constexpr std::uint64_t long_ns = 4'000'000;

  explicit Rig(SlotIndex count = 1)
      : runners(count),
        core({.name = "w", .slots = count, .instance = 77}, compilers, storage, *this) {
    for (SlotIndex slot = count; slot-- > 0;) slots.on_runner_idle(slot);
    tell(wire::Welcome{});
    inbox.take<wire::WorkerHello>();
  }

  /// As the scheduler.
  template <class Head, class... Records>
  void tell(const Head& head, const Records&... records) {
    core.on_envelope(envelope_with(head, records...), now);
    pass({});
  }

  /// Loses the connection, and is welcomed on another. Returns its hello there.
  wire::WorkerHello reconnect() {
    inbox.clear();
    core.start_over(now);
    tell(wire::Welcome{});
    return inbox.take<wire::WorkerHello>();
  }

  void submit(wire::TaskId first, wire::TaskId last, std::uint64_t expected_ns = 1000,
              double timeout_s = 0, std::uint32_t threads = 1) {
    Buffer records;
    for (auto task = first; task <= last; ++task) write_record(records, wire::TaskRecord{task});
    slots.on_tasks(
        {.options = {.timeout_s = timeout_s, .threads = threads}, .expected_ns = expected_ns},
        Bytes(std::move(records)), now);
    pass({});
  }

  /// Tasks, each with the values that it names, in one message.
  void submit_graph(const std::map<wire::TaskId, Ids>& tasks, std::uint64_t expected_ns = 1000) {
    Buffer records;
    for (const auto& [task, inputs] : tasks) {
      Buffer references;
      for (std::uint32_t input = 0; input < inputs.size(); ++input) {
        references.put(wire::Reference{input, inputs[input]});
      }
      write_record(records, wire::TaskRecord{.task = task, .references = references.span()});
    }
    slots.on_tasks({.expected_ns = expected_ns}, Bytes(std::move(records)), now);
    pass({});
  }

  void cancel(wire::TaskId task) {
    slots.on_cancel({}, as_bytes(std::span(&task, 1)));
    pass({});
  }

  void put(wire::TaskId task, std::string_view content = "small") {
    values.on_put({value(task), content.size(), Bytes::copy_of(bytes_of(content))});
    pass({});
  }

  void free(wire::TaskId task) {
    values.on_free({}, as_bytes(std::span(&task, 1)));
    pass({});
  }

  /// A whole fetch, whose Moved is taken.
  void bring(wire::TaskId task) {
    values.on_fetch({value(task), wire::mebibyte});
    values.on_fetched(value(task), storage.tickets.back(), "");
    pass({});
    inbox.take<wire::Moved>();
  }

  /// The runner has finished so many tasks, and is on the next.
  void reach(SlotIndex slot, std::size_t finished) {
    runners[slot].finished = finished;
    runners[slot].started = finished + 1;
    runners[slot].since = now;
  }

  void complete(SlotIndex slot) {
    runners[slot].started = runners[slot].finished = runners[slot].batch.size();
    slots.on_runner_idle(slot);
    pass({});
  }

  void die_and_restart(SlotIndex slot) {
    slots.on_runner_died(slot, {FailureKind::crashed, "boom"}, now);
    runners[slot] = {};
    slots.on_runner_idle(slot);
    pass({});
  }

  void pass(Clock::duration time) {
    now += time;
    slots.advance(now);
    inbox.deliver(core.outbox());
  }

  Time now;
  Inbox inbox;
  std::vector<Runner> runners;
  PretendedStorage storage;
  PretendedCompilers compilers;
  std::vector<int> let_go_of;

  /// How tasks end, each once. Others give a small value.
  std::map<wire::TaskId, Result> endings;
  worker::Core core;
  worker::Values& values = core.values();
  worker::Slots& slots = core.slots();

 private:
  void start(SlotIndex slot, const worker::Batch& batch) override {
    runners[slot] = {.given = batch};
    for (const worker::Task& task : batch.tasks) runners[slot].batch.push_back(task.id);
  }
  std::size_t seal(SlotIndex slot) override {
    runners[slot].batch.resize(std::max<std::size_t>(runners[slot].started, 1));
    return runners[slot].batch.size();
  }
  std::size_t started(SlotIndex slot) override { return runners[slot].started; }
  std::optional<Time> running_since(SlotIndex slot) override { return runners[slot].since; }
  std::optional<Result> result(SlotIndex slot, std::size_t index) override {
    if (index >= runners[slot].finished) return std::nullopt;
    const auto ending = endings.extract(runners[slot].batch[index]);
    return ending ? ending.mapped() : Result{.payload = bytes_of("result")};
  }
  std::string last_output(SlotIndex slot) override { return runners[slot].last_output; }
  void kill(SlotIndex slot) override { runners[slot].killed = true; }
  void let_go(wire::KernelRef kernel) override { let_go_of.push_back(static_cast<int>(kernel)); }
};

}  // namespace kernelcast::testing
