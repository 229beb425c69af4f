// What a worker and one of its runners share.
//
// The worker writes a batch into the inbox and sends `run` over their socket. The runner claims
// each task on the board, runs it, puts its result in the outbox and notes it on the board. When
// none is left to claim it sends one byte back. So the board always tells which task a dead runner
// was on, and which had finished.
//
// Large values cross the socket as descriptors: inputs with the commands, and a result with a byte
// of its own, before the board tells of it.
//
// The runner's standard output and standard error are one pipe, which the worker keeps empty. After
// a task that wrote to it, the runner writes an EndMark there.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "support/files.hpp"
#include "wire/limits.hpp"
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

/// Where the runner finds a value that a task names.
struct Source {
  Place place;
  /// By `place`: its offset in the inbox, its number among the batch's blobs, or its maker's index.
  std::uint64_t position;
  std::uint64_t size_bytes;  ///< If it is in the inbox.
};

/// The inbox starts with one for each task. Small values, Sources and arguments follow.
struct Order {
  std::uint64_t offset_bytes;
  std::uint64_t size_bytes;
  std::uint64_t sources_offset_bytes;
  std::uint32_t sources;  ///< One for each reference.
  KernelRef kernel;
  std::uint32_t rows;
  std::uint32_t threads;
  bool timed;
  bool arguments_apart;  ///< The last source is the task's arguments.
  bool feeds;            ///< A later task of the batch needs its result.
};

enum class Ending : std::uint8_t { value, failure, stored, skipped };

struct Report {
  std::uint64_t offset_bytes;
  std::uint64_t size_bytes;  ///< In the outbox, or if it is `stored` in its blob.
  std::int64_t run_ns;
  Ending ending;
  std::uint8_t marked;  ///< Not 0 if it has an EndMark.
  std::uint32_t check;  ///< As `check_of` gives it.
};

/// Tells a report from what a kernel wrote over it, and from one of an earlier batch.
constexpr std::uint32_t check_of(const Report& report, std::uint32_t batch, std::size_t index) {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15;
  std::uint64_t mixed = ((std::uint64_t{batch} << 32) + index + 1) * odd;
  mixed = (mixed + report.offset_bytes) * odd;
  mixed = (mixed + report.size_bytes + (static_cast<std::uint64_t>(report.ending) << 48)) * odd;
  return static_cast<std::uint32_t>(mixed >> 32);
}

enum class Cause : std::uint8_t {
  none,
  plain,  ///< The signal or the code says it all.
  stack_overflow,
  thread_exit,
  stray_thread,  ///< One that an earlier task left running.
  damaged,       ///< It found its board overwritten.
  spoiled,       ///< A task has ended, and left it unfit for another.
};

struct alignas(4) LastWords {
  Cause cause = Cause::none;
  std::uint8_t signal = 0;
  std::uint8_t code = 0;
  std::uint8_t unused = 0;
};

/// From what size on the results of a task with so many rows are `stored`.
constexpr std::size_t large_result_bytes(std::uint32_t rows) {
  return rows == 0 || rows == wire::broadcast_rows ? wire::large_value_bytes
                                                   : wire::large_piece_bytes;
}

/// In one word, so that a task is either claimed by the runner or taken back by the worker.
/// If the type is less aligned than its size, some C++ libraries exchange it through libatomic.
struct alignas(std::uint64_t) Claims {
  std::uint32_t started = 0;
  std::uint32_t allowed = 0;
};

struct Board {
  std::atomic<Claims> claims;
  std::atomic<std::uint32_t> finished;
  /// When the task under way began, if it is `timed`. Otherwise zero.
  std::atomic<Time> running_since;
  /// One more than the label of the assertion that failed, or 0.
  std::atomic<std::uint32_t> assertion;
  std::atomic<LastWords> last_words;
  /// The file and line at which a `debug` kernel crashed, up to a NUL.
  std::array<char, 1024> crash_site;
  Token token;
  std::array<Report, max_batch_tasks> reports;
};
static_assert(std::atomic<Claims>::is_always_lock_free, "it is shared between processes");

constexpr std::size_t max_command_blobs = max_batch_blobs;

struct Command {
  enum class Verb : std::uint8_t {
    run,
    load,
    share,  ///< Brings blobs that are too many to come with `run`.
  };

  Verb verb = Verb::run;
  /// To run: the worker is short of memory, so the runner keeps none spare after this batch.
  bool thrifty = false;
  std::uint32_t batch = 0;        ///< To run: counts them.
  KernelRef kernel{};             ///< To load, from the descriptor that comes along.
  std::uint64_t inbox_bytes = 0;  ///< To run.
  std::uint64_t blobs = 0;        ///< Whose descriptors come along.
  std::array<std::uint64_t, max_command_blobs> blob_bytes{};
};

/// Never waits. False if the other side is gone.
bool send_command(int socket, const Command& command, std::span<const int> descriptors = {});
/// Waits. Empty if the other side is gone. The last descriptors are missing if this process had
/// no room for them.
std::optional<Command> receive_command(int socket, std::vector<Descriptor>& attached);

/// What a runner tells its worker.
enum class Notice : std::uint8_t { idle, blob, dying };

/// False if the other side is gone.
bool send_idle(int socket);
/// Once its last words are on the board. Never waits, and is safe in a signal handler.
void send_dying(int socket);
/// Waits for room. Throws a LimitError.
void send_blob(int socket, int descriptor);

struct Heard {
  std::optional<Notice> notice;  ///< Empty if there is none yet.
  Descriptor blob;               ///< Empty too if this process had no room for it.
  bool closed = false;
};

/// Never waits.
Heard receive_notice(int socket);

}  // namespace kernelcast::worker::mailbox
