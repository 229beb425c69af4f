// What a worker and one of its runners share.
//
// The worker writes a batch into the inbox and sends `run` over their socket. The runner claims
// each task on the board, runs it, puts its result in the outbox and notes it on the board. When
// none is left to claim it sends one byte back. So the board always tells which task a dead runner
// was on, and which had finished.
//
// The runner's standard output and standard error are one pipe, which the worker keeps empty. After
// a task that wrote to it, the runner writes an EndMark there.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "support/files.hpp"
#include "worker/host.hpp"

namespace kernelcast::worker::mailbox {

/// The descriptors that a runner starts with.
constexpr int socket_fd = 3;
constexpr int board_fd = 4;
constexpr int inbox_fd = 5;
constexpr int outbox_fd = 6;
constexpr int output_fd = 7;  ///< The pipe's reading end, which the runner only watches.

/// Random, so that nothing that a kernel prints is taken for a mark.
using Token = std::array<std::uint32_t, 4>;

struct EndMark {
  Token token;
  std::uint32_t index;  ///< The task's place in its batch.
};

/// The inbox starts with one for each task. Their arguments follow.
struct Order {
  std::uint64_t offset_bytes;
  std::uint64_t size_bytes;
  KernelRef kernel;
  std::uint32_t rows;
  std::uint32_t threads;
  bool timed;
};

struct Report {
  std::uint64_t offset_bytes;
  std::uint64_t size_bytes;
  std::int64_t run_ns;
  wire::Outcome outcome;
  std::uint8_t marked;  ///< Not 0 if it has an EndMark.
};

/// In one word, so that a task is either claimed by the runner or taken back by the worker.
struct Claims {
  std::uint32_t started = 0;
  std::uint32_t allowed = 0;
};

struct Board {
  alignas(sizeof(Claims)) std::atomic<Claims> claims;
  std::atomic<std::uint32_t> finished;
  /// When the task under way began, if it is `timed`. Otherwise zero.
  std::atomic<Time> running_since;
  /// One more than the label of the assertion that failed, or 0.
  std::atomic<std::uint32_t> assertion;
  /// The file and line at which a `debug` kernel crashed, up to a NUL.
  std::array<char, 1024> crash_site;
  Token token;
  std::array<Report, max_batch_tasks> reports;
};
static_assert(std::atomic<Claims>::is_always_lock_free, "it is shared between processes");

struct Command {
  enum class Verb : std::uint32_t { run, load };  // NOLINT(performance-enum-size): no padding

  Verb verb = Verb::run;
  KernelRef kernel{};             ///< To load, from the descriptor that comes along.
  std::uint64_t inbox_bytes = 0;  ///< To run.
};

/// False if the other side is gone. `fd` is -1 for none.
bool send_command(int socket, const Command& command, int fd = -1);
/// Waits. Empty if the other side is gone.
std::optional<Command> receive_command(int socket, Descriptor& attached);

}  // namespace kernelcast::worker::mailbox
