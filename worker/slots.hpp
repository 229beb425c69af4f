// The worker's decisions about tasks: batching them for runners, and whom to blame for a crash.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "wire/envelope.hpp"
#include "worker/host.hpp"
#include "worker/pacer.hpp"
#include "worker/span_log.hpp"
#include "worker/task_queue.hpp"
#include "worker/values.hpp"

namespace kernelcast::worker {

class Slots {
 public:
  /// A batch that runs longer than this, and than twice its expected time, gives up its unstarted
  /// tasks, and its finished ones are sent off.
  static constexpr std::chrono::milliseconds batch_patience{2};
  /// A queue whose first task is so late goes back to the scheduler, which sized it for shorter
  /// tasks than these turned out to be.
  static constexpr std::chrono::milliseconds queue_patience{20};

  /// No slot takes a task before its first `on_runner_idle`.
  Slots(SlotIndex count, Runners& runners, Values& values, wire::Outbox& outbox, SpanLog& spans,
        Pacer& pacer);

  /// `head` names its kernel by the worker's own number.
  void on_tasks(const wire::Tasks& head, const Bytes& records, Time now);
  void on_cancel(const wire::Cancel& head, ByteSpan records);
  /// The runner has just started, or has finished its batch.
  void on_runner_idle(SlotIndex index);
  /// `crash` is what to report for the task that it was on.
  void on_runner_died(SlotIndex index, const Failure& crash, Time now);

  /// Drops the tasks that haven't started, and lists the others. None of those is reported before
  /// its Claim. Comes after `Values::start_over`.
  std::vector<wire::Remnant> start_over();
  /// A task that isn't here any more is Returned.
  void on_claim(const wire::Claim& claim);
  /// Cancels those that are unclaimed remnants.
  void on_free(const wire::Free& head, ByteSpan records);
  /// Reports the tasks that have finished, and drops all others.
  void drop_tasks();
  /// Starts no more tasks: `advance` hands back each that is ready to run.
  void retire();
  /// Whether a task is running or queued, or its result has yet to be claimed.
  [[nodiscard]] bool busy() const;
  [[nodiscard]] Pacer::Stock stock() const;

  /// Starts batches, and acts on whatever is overdue.
  void advance(Time now);
  /// When `advance` is next needed, if no event comes first. An idle worker has no deadline.
  [[nodiscard]] std::optional<Time> deadline() const;
  /// Tells the log what runs. Returns when a task will have run long enough to be told of.
  std::optional<Time> log_running(Time now);

 private:
  enum class Phase : std::uint8_t {
    starting,
    idle,
    open,    ///< Running a batch, and free to go on to its next task.
    sealed,  ///< Running the last task of its batch.
    killed,
  };

  struct Slot {
    Phase phase = Phase::starting;
    Batch batch;
    std::uint32_t borrowed = 0;  ///< Other slots that stay idle for its task's threads.
    std::size_t reported = 0;    ///< Tasks of the batch whose results have been sent.
    float reported_run_s = 0;
    Time batch_began;
    Time overdue;     ///< When an open batch is sealed.
    Time last_began;  ///< Once sealed: when its last task began, at the earliest.
    /// Runners in a row that died with a batch before they started on it.
    int false_starts = 0;
    bool damaged = false;  ///< Its runner became idle with a result missing.

    std::span<Task> unreported() { return std::span(batch.tasks).subspan(reported); }
  };

  /// What came of an unclaimed remnant.
  struct Ending {
    Runners::Result result;  ///< But for its payload.
    Bytes payload;
    float queued_s = 0;
  };

  /// `ids` is sorted.
  void cancel(wire::ClientId client, std::span<const wire::TaskId> ids);
  /// Of a task that was sent again. False if it has to run afresh.
  bool take_for_remnant(const Task& task);
  void report_remnant(const Task& task, const Runners::Result& result, float queued_s);
  /// Of a remnant that turns out not to have run.
  void give_up(const Task& task);
  void send_result(ValueId name, std::uint16_t attempt, const Runners::Result& result,
                   float queued_s, bool feeds = false);
  void send_back(ValueId name, std::uint16_t attempt);
  /// Whether the first unreported task of a dead runner is what ended it. Updates `false_starts`.
  bool find_fault(SlotIndex index);
  void enqueue_released(Time now);
  /// Ahead of the queue, unless it must be held again.
  void requeue(Task&& task);
  /// Holds the tasks at the front of the queue that have lost a value since they were queued.
  bool can_start();
  void start_batch(SlotIndex index, Time now);
  void seal(SlotIndex index);
  void requeue_after(Slot& slot, std::size_t kept);
  void report_finished(SlotIndex index);
  void report(SlotIndex index, const Runners::Result& result);
  void report_death(SlotIndex index, Failure failure, Time now);
  void enforce_timeout(SlotIndex index, Time now);
  void kill(SlotIndex index);
  void return_queue();

  [[nodiscard]] static std::optional<Time> deadline_of(const Slot& slot);

  Runners& runners_;
  Values& values_;
  wire::Outbox& outbox_;
  SpanLog& spans_;
  Pacer& pacer_;
  std::vector<Slot> slots_;
  std::vector<SlotIndex> idle_;  ///< The last to have worked, whose caches are warm, goes next.
  std::size_t borrowed_ = 0;     ///< So many of those must stay idle.
  bool retiring_ = false;
  TaskQueue queue_;
  std::map<ValueId, std::optional<Ending>> unclaimed_;  ///< Empty for one that still runs.
};

}  // namespace kernelcast::worker
