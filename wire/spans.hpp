// What a worker's slots and compiler have been doing: the body of a Spans message.
#pragma once

#include <cstdint>
#include <vector>

#include "wire/kernel_messages.hpp"
#include "wire/records.hpp"

namespace kernelcast::wire {

/// Tasks that are shorter share a span.
constexpr float brief_task_s = 1e-3F;

/// How many rows a task with that `TaskRecord::rows` counts as.
constexpr std::uint32_t rows_in(std::uint32_t rows) {
  return rows == 0 || rows == broadcast_rows ? 1 : rows;
}

/// It travels as it is.
struct [[gnu::packed]] SpanRecord {
  enum class Kind : std::uint8_t {
    ended = 0,
    running = 1,  ///< What the slot is on, until it has another record.
    stopped = 2,  ///< What was `running` came to no result.
    compilation = 3,
    cache_load = 4,
  };

  std::uint64_t ago_ns = 0;  ///< From its start to the sending.
  std::uint64_t length_ns = 0;
  TaskId first_task = 0;
  std::uint64_t rows = 0;
  float run_s = 0;
  std::uint32_t tasks = 0;
  std::uint32_t failed = 0;
  KernelRef kernel{};  ///< 0 for several, or one that the scheduler hasn't named.
  std::uint16_t slot = 0;
  std::uint16_t threads = 1;
  Kind kind = Kind::ended;
};

struct SpanList {
  /// On the worker's own clock, which lets the scheduler take out the jitter of the way.
  std::uint64_t sent_ns = 0;
  std::vector<SpanRecord> records;
};

Bytes encode_spans(const SpanList& spans);
/// Throws FormatError, also for a record that no worker with so many slots can have made.
SpanList decode_spans(ByteSpan body, std::uint32_t slots);

}  // namespace kernelcast::wire
