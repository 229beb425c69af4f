// kernelcast-runner: the process that a slot's kernels run in. Only a worker starts one.
#include <csignal>
#include <cstdlib>
#include <memory>
#include <unordered_map>
#include <utility>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernel_registry/crash_site.hpp"
#include "kernel_registry/loader.hpp"
#include "support/log.hpp"
#include "support/origin.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"
#include "wire/limits.hpp"
#include "worker/mailbox.hpp"
#include "worker/output_marker.hpp"
#include "worker/runner_heap.hpp"
#include "worker/shared_memory.hpp"

namespace kernelcast::worker {
namespace {

/// A kernel's assertion hook has no other way to reach the board.
mailbox::Board* assertion_board = nullptr;

/// Loaded by its first task, so that a static constructor's crash has a task to blame.
class LazyKernel {
 public:
  explicit LazyKernel(Descriptor code) : code_(std::move(code)) {}

  /// Static constructors count towards a timeout, and the setup function doesn't.
  CallOutcome run(const mailbox::Order& order, ByteSpan arguments, ByteSink& results,
                  std::atomic<Time>& running_since) {
    if (!caller_) {
      if (order.timed) running_since = Clock::now();
      auto failure = load();
      running_since = Time();
      if (failure) return {std::move(failure)};
    }
    kernel_->set_threads(static_cast<int>(order.threads));
    if (auto failure = kernel_->set_up()) return {std::move(failure)};
    if (order.timed) running_since = Clock::now();
    if (order.rows == wire::broadcast_rows) return caller_->call_broadcast(arguments, results);
    return order.rows == 0 ? caller_->call(arguments, results)
                           : caller_->call_rows(arguments, order.rows, results);
  }

 private:
  /// A failure isn't kept: a library that was missing may be back for the next task.
  std::optional<Failure> load() {
    try {
      kernel_.emplace(Descriptor(::fcntl(code_.get(), F_DUPFD_CLOEXEC, 0)),
                      [](std::uint32_t label) { assertion_board->assertion = label + 1; });
      caller_.emplace(*kernel_, wire::max_task_bytes);
      code_.reset();
      return std::nullopt;
    } catch (const Error& error) {
      return Failure{FailureKind::compile, error.what()};
    }
  }

  Descriptor code_;
  std::optional<LoadedKernel> kernel_;
  std::optional<Caller> caller_;
};

class Runner {
 public:
  Runner() {
    // Programs that a kernel starts must not keep the worker's socket or memory open.
    for (const auto* file : {&socket_, &board_file_, &inbox_file_, &outbox_file_}) {
      ::fcntl(file->get(), F_SETFD, FD_CLOEXEC);
    }
    assertion_board = &board_;
    note_crash_sites_in(board_.crash_site);
    keep_freed_memory();
  }

  /// Returns once the worker is gone.
  void serve() {
    while (::send(socket_.get(), "", 1, MSG_NOSIGNAL) == 1 && wait_for_batch()) {
      outbox_.clear();
      while (const auto index = claim()) run(*index);
    }
  }

 private:
  bool wait_for_batch() {
    release_freed_memory_if_quiet(socket_.get());
    Descriptor code;
    while (const auto command = mailbox::receive_command(socket_.get(), code)) {
      if (command->verb == mailbox::Command::Verb::run) return inbox_.cover(command->inbox_bytes);
      kernels_.try_emplace(command->kernel, std::move(code));
      code = {};
    }
    return false;
  }

  std::optional<std::uint32_t> claim() {
    mailbox::Claims claims = board_.claims.load();
    while (claims.started < claims.allowed) {
      if (board_.claims.compare_exchange_weak(claims, {claims.started + 1, claims.allowed})) {
        return claims.started;
      }
    }
    return std::nullopt;
  }

  void run(std::uint32_t index) {
    const auto& order = reinterpret_cast<const mailbox::Order*>(inbox_.data())[index];
    outbox_.pad(ByteSink::alignment);
    const std::size_t offset = outbox_.size();
    const ByteSpan arguments(inbox_.data() + order.offset_bytes, order.size_bytes);
    const CallOutcome outcome =
        kernels_.at(order.kernel).run(order, arguments, outbox_, board_.running_since);
    // A process that the kernel forked has left the kernel, and is no runner.
    if (origin_.forked()) ::_exit(outcome.failure ? 1 : 0);
    if (order.timed) board_.running_since = Time();
    if (outcome.failure) wire::encode_failure(outbox_, *outcome.failure);
    board_.reports[index] = {offset, outbox_.size() - offset, outcome.run_ns,
                             outcome.failure ? wire::Outcome::failure : wire::Outcome::value,
                             static_cast<std::uint8_t>(output_.end_task(index, order.threads > 1))};
    board_.finished.store(index + 1, std::memory_order_release);
  }

  Origin origin_;
  Descriptor socket_{mailbox::socket_fd};
  Descriptor board_file_{mailbox::board_fd};
  Descriptor inbox_file_{mailbox::inbox_fd};
  Descriptor outbox_file_{mailbox::outbox_fd};
  Mapping board_mapping_{board_file_, Mapping::Access::write};
  mailbox::Board& board_ = *reinterpret_cast<mailbox::Board*>(board_mapping_.data());
  /// Read-only, so a kernel that writes to an input crashes before it harms another task's.
  Mapping inbox_{inbox_file_, Mapping::Access::read};
  SharedSink outbox_{outbox_file_};
  OutputMarker output_{board_.token};
  std::unordered_map<KernelRef, LazyKernel> kernels_;
};

}  // namespace
}  // namespace kernelcast::worker

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): the C library's own names.
extern "C" ssize_t __write(int fd, const void* data, std::size_t size);

/// Stands in for the C library's. The signal that OutputMarker asks for cuts short a write that is
/// larger than the pipe, and few kernels would go on with the rest.
extern "C" [[gnu::visibility("default")]] ssize_t write(int fd, const void* data,
                                                        std::size_t size) {
  ssize_t done = __write(fd, data, size);
  while ((fd == STDOUT_FILENO || fd == STDERR_FILENO) && done > 0 && std::cmp_less(done, size)) {
    const ssize_t more =
        __write(fd, static_cast<const char*>(data) + done, size - static_cast<std::size_t>(done));
    if (more <= 0) break;
    done += more;
  }
  return done;
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

int main(int argc, char** argv) {
  using namespace kernelcast;
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (argc != 3 || first != "--parent") {
    fmt::print("kernelcast-runner {}\n", version());
    if (first != "--version") fmt::print("Runs kernels for kernelcast-worker, which starts it.\n");
    return first == "--version" || first == "--help" ? 0 : 2;
  }
  follow_parent(static_cast<pid_t>(std::strtol(argv[2], nullptr, 10)), SIGKILL);
  try {
    worker::Runner runner;
    runner.serve();
    // Kernels' static destructors have no task to answer for them, so they don't run.
    ::_exit(0);
  } catch (const std::exception& error) {
    log::error("a runner can't go on: {}", error.what());
    ::_exit(1);
  }
}
