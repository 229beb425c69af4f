// Tasks and results as they travel: fixed binary records, many to a message.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "support/bytes.hpp"

namespace kernelcast::wire {

/// Chosen at random by a client. With a TaskId, it names a task or its value across the cluster.
enum class ClientId : std::uint64_t {};
/// Chosen by the client, counting up.
using TaskId = std::uint64_t;

/// A value of the same client that a task needs: another task's results, or what was put. They come
/// in the order of the inputs, and if any fills one, the task's arguments are in the linked form.
struct [[gnu::packed]] Reference {
  std::uint32_t input = 0;  ///< Which of the kernel's inputs it fills, or `all_arguments`.
  TaskId task = 0;
};

/// Of a task's last reference: that value is the task's arguments, which are too large to go along.
constexpr std::uint32_t all_arguments = 0xFFFFFFFF;

/// In place of a task's number of rows: one call, whose arguments broadcast.
constexpr std::uint32_t broadcast_rows = 0xFFFFFFFF;

struct TaskRecord {
  TaskId task = 0;
  /// Differs each time that the scheduler hands the task to the same worker, so that it can tell a
  /// result of an earlier attempt from the one that it waits for.
  std::uint16_t attempt = 0;
  /// 0 for one call, whose arguments are packed values; or `broadcast_rows`. Otherwise they are
  /// packed columns.
  std::uint32_t rows = 0;
  ByteSpan references;  ///< Reference after Reference, unaligned.
  ByteSpan arguments;
  /// From a client, if it is to be memoized: what `store::describe_call` gives.
  ByteSpan description;
};

enum class Outcome : std::uint8_t {
  value = 0,    ///< The payload is packed values, or packed columns.
  failure = 1,  ///< The payload is a Failure.
  stored = 2,   ///< The value is large, and stays where it is. The payload is its size, a uint64.
  // Only from the scheduler:
  inherited = 3,  ///< It never ran. The payload is the TaskId of the input that came to nothing.
  unwanted = 4,   ///< It ended after its client's Free, and there is no payload.
  /// This piece of a map was on a worker that was lost. It is to be sent in parts.
  suspect = 5,
};

struct ResultRecord {
  TaskId task = 0;
  std::uint16_t attempt = 0;
  Outcome outcome = Outcome::value;
  float queued_s = 0;
  float compile_s = 0;
  float run_s = 0;
  ByteSpan payload;
  ByteSpan output;  ///< What the task printed.
  /// From a worker: it keeps this small value until a Free, since a task that it holds needs it.
  bool kept = false;
  bool memoized = false;  ///< From the scheduler: this task didn't run.
};

/// In the message of a crash or a timeout, this comes before the last lines that the task printed.
constexpr std::string_view last_output_heading = "; the last that it printed:\n";

namespace layout {

struct TaskHead {
  TaskId task;
  std::uint32_t argument_bytes;
  std::uint16_t attempt;
  std::uint16_t flags;
};
/// With each flag, a uint32 follows the head: the rows; the number of references, then those; the
/// size of the description, then that.
constexpr std::uint16_t has_rows = 1;
constexpr std::uint16_t has_references = 2;
constexpr std::uint16_t has_description = 4;

struct [[gnu::packed]] ResultHead {
  TaskId task;
  std::uint32_t payload_bytes;
  std::uint16_t attempt;
  Outcome outcome;
  std::uint8_t flags;
  float queued_s;
  float compile_s;
  float run_s;
};

/// With this flag, a uint32 count and that many bytes of output follow the head.
constexpr std::uint8_t has_output = 1;
constexpr std::uint8_t is_kept = 2;
constexpr std::uint8_t is_memoized = 4;

}  // namespace layout

inline void write_record(ByteSink& sink, const TaskRecord& record) {
  const auto flags =
      static_cast<std::uint16_t>((record.rows != 0 ? layout::has_rows : 0) |
                                 (record.references.empty() ? 0 : layout::has_references) |
                                 (record.description.empty() ? 0 : layout::has_description));
  sink.put(layout::TaskHead{record.task, static_cast<std::uint32_t>(record.arguments.size()),
                            record.attempt, flags});
  if (record.rows != 0) sink.put(record.rows);
  if (!record.references.empty()) {
    sink.put(static_cast<std::uint32_t>(record.references.size() / sizeof(Reference)));
    sink.append(record.references);
  }
  if (!record.description.empty()) {
    sink.put(static_cast<std::uint32_t>(record.description.size()));
    sink.append(record.description);
  }
  sink.append(record.arguments);
}

inline void write_record(ByteSink& sink, const ResultRecord& record) {
  const auto flags = static_cast<std::uint8_t>((record.output.empty() ? 0 : layout::has_output) |
                                               (record.kept ? layout::is_kept : 0) |
                                               (record.memoized ? layout::is_memoized : 0));
  sink.put(layout::ResultHead{record.task, static_cast<std::uint32_t>(record.payload.size()),
                              record.attempt, record.outcome, flags, record.queued_s,
                              record.compile_s, record.run_s});
  if (!record.output.empty()) {
    sink.put(static_cast<std::uint32_t>(record.output.size()));
    sink.append(record.output);
  }
  sink.append(record.payload);
}

inline void write_record(ByteSink& sink, TaskId task) { sink.put(task); }

/// These throw FormatError. Their spans point into the reader's bytes.
inline TaskRecord read_task(ByteReader& reader) {
  const auto head = reader.get<layout::TaskHead>();
  if ((head.flags & ~(layout::has_rows | layout::has_references | layout::has_description)) != 0) {
    throw FormatError("a task has unknown flags");
  }
  TaskRecord record{.task = head.task, .attempt = head.attempt};
  if ((head.flags & layout::has_rows) != 0) record.rows = reader.get<std::uint32_t>();
  if ((head.flags & layout::has_references) != 0) {
    record.references = reader.take(reader.get<std::uint32_t>() * sizeof(Reference));
  }
  if ((head.flags & layout::has_description) != 0)
    record.description = reader.take(reader.get<std::uint32_t>());
  record.arguments = reader.take(head.argument_bytes);
  return record;
}

inline ResultRecord read_result(ByteReader& reader) {
  const auto head = reader.get<layout::ResultHead>();
  // Written so that NaN fails too: these times go into the scheduler's sums.
  const auto is_time = [](float seconds) { return seconds >= 0 && seconds < 1e12F; };
  if (head.outcome > Outcome::suspect ||
      (head.flags & ~(layout::has_output | layout::is_kept | layout::is_memoized)) != 0 ||
      !is_time(head.queued_s) || !is_time(head.compile_s) || !is_time(head.run_s)) {
    throw FormatError("a result has an unknown outcome or an impossible time");
  }
  const ByteSpan output = (head.flags & layout::has_output) != 0
                              ? reader.take(reader.get<std::uint32_t>())
                              : ByteSpan();
  return {head.task,
          head.attempt,
          head.outcome,
          head.queued_s,
          head.compile_s,
          head.run_s,
          reader.take(head.payload_bytes),
          output,
          (head.flags & layout::is_kept) != 0,
          (head.flags & layout::is_memoized) != 0};
}

}  // namespace kernelcast::wire
