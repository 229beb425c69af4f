// The protocol's version, and the sizes that no peer may pass.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace kernelcast::wire {

constexpr std::uint8_t protocol_version = 4;

constexpr std::size_t mebibyte = std::size_t{1} << 20;

/// From this size on, a task's arguments, its results or a put value travel apart from messages.
constexpr std::size_t large_value_bytes = 128 << 10;
/// Likewise for the arguments and the results of a map's piece.
constexpr std::size_t large_piece_bytes = mebibyte;
constexpr std::size_t max_value_bytes = std::size_t{1} << 40;

/// The most that one task's or result's record can carry.
constexpr std::size_t max_task_bytes = 1024 * mebibyte;
constexpr std::size_t max_definition_bytes = 256 * mebibyte;
constexpr std::size_t max_envelope_bytes = max_task_bytes + (2 * mebibyte);
/// What one ZeroMQ frame carries of an envelope.
constexpr std::size_t max_fragment_bytes = mebibyte;

/// So much work from a client that has none in a worker's queue goes to its front. It is less than
/// a round trip, so that clients who overtake in turn can't keep the slots from that queue.
constexpr std::uint64_t most_overtaking_ns = 100'000;

constexpr std::uint32_t max_worker_slots = 4096;
/// A task fails once so many workers have been lost while they had it.
constexpr std::uint8_t max_worker_losses = 3;

/// What a client keeps of finished tasks, so that their values can be made again.
constexpr std::size_t max_lineage_bytes = 1024 * mebibyte;

constexpr std::chrono::seconds default_heartbeat_timeout{10};
constexpr std::chrono::seconds default_reconnect_timeout{60};
/// How long a client that has reconnected waits for the workers that it knew, and their remnants.
constexpr std::chrono::seconds resume_patience{3};
/// How long the scheduler keeps remnants for a client that has yet to resume.
constexpr std::chrono::seconds remnant_patience{20};

/// What an unfinished task uses of its client's window: its arguments, and the scheduler's own
/// record of it.
constexpr std::size_t window_cost_bytes(std::size_t argument_bytes) { return argument_bytes + 128; }
constexpr std::size_t default_window_bytes = 2048 * mebibyte;

}  // namespace kernelcast::wire
