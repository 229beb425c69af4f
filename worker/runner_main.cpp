// kernelcast-runner: the process that a slot's kernels run in. Only a worker starts one.
#include <csignal>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include <cxxabi.h>
#include <fcntl.h>
#include <unistd.h>

#include "kernel_registry/crash_site.hpp"
#include "support/log.hpp"
#include "support/origin.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"
#include "worker/housekeeper.hpp"
#include "worker/last_words.hpp"
#include "worker/lazy_kernel.hpp"
#include "worker/output_marker.hpp"
#include "worker/resources.hpp"
#include "worker/result_sink.hpp"
#include "worker/runner_heap.hpp"
#include "worker/runner_inputs.hpp"
#include "worker/shared_memory.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Cause;
using mailbox::Ending;

constexpr std::string_view help = R"(Runs kernels for kernelcast-worker, which starts it.
Usage: kernelcast-runner --version | --help

Examples:
  kernelcast-runner --version     # must be the worker's version
  kernelcast doctor               # checks that it runs a kernel
)";

class Runner {
 public:
  explicit Runner(std::size_t spare_bytes) : segments_(spare_bytes / 2), inputs_(spare_bytes / 2) {
    // Programs that a kernel starts must not keep the worker's socket or memory open.
    for (const auto* file : {&socket_, &board_file_, &inbox_file_, &outbox_file_}) {
      ::fcntl(file->get(), F_SETFD, FD_CLOEXEC);
    }
    note_assertions_in(board_.assertion);
    note_crash_sites_in(board_.crash_site);
    prepare_last_words(board_);
    keep_freed_memory();
  }

  /// Returns once the worker is gone.
  void serve() {
    while (mailbox::send_idle(socket_.get()) && wait_for_batch()) {
      outbox_.clear();
      for (std::uint32_t index = 0; claim(index); ++index) run(index);
      end_batch();
    }
  }

 private:
  bool wait_for_batch() {
    using Verb = mailbox::Command::Verb;
    if (release_freed_memory_if_quiet(socket_.get())) release_spares();
    std::vector<Descriptor> attached;
    while (const auto command = mailbox::receive_command(socket_.get(), attached)) {
      if (command->verb == Verb::load) {
        attached.resize(1);
        kernels_.try_emplace(command->kernel, std::move(attached.front()));
        continue;
      }
      inputs_.add_blobs(*command, attached);
      thrifty_ = command->thrifty;
      batch_ = command->batch;
      if (command->verb == Verb::run) return inbox_.cover(command->inbox_bytes);
    }
    return false;
  }

  /// A runner that is kept busy with small tasks has no use for spares either.
  void end_batch() {
    if (inputs_.end_batch()) spares_used_ = Clock::now();
    if (!spares_used_) return;
    if (thrifty_ || Clock::now() - *spares_used_ > store::SegmentPool::patience) release_spares();
  }

  void release_spares() {
    segments_.trim();
    inputs_.trim();
    spares_used_.reset();
  }

  bool claim(std::uint32_t index) {
    mailbox::Claims claims = board_.claims.load();
    do {
      if (claims.started != index) leave_runner(Cause::damaged);
      if (claims.started >= claims.allowed) return false;
    } while (!board_.claims.compare_exchange_weak(claims, {index + 1, claims.allowed}));
    return true;
  }

  void run(std::uint32_t index) {
    const auto& order = reinterpret_cast<const mailbox::Order*>(inbox_.data())[index];
    LazyKernel& kernel = kernels_.at(order.kernel);
    const Habits& habits = kernel.habits();
    outbox_.pad(ByteSink::alignment);
    mailbox::Report report{.offset_bytes = outbox_.size()};
    const bool threaded = habits.starts_threads || order.threads > 1;
    if (threaded) set_other_threads_stray(false);
    try {
      report.ending = attempt(index, order, kernel, report);
    } catch (const Error& error) {
      report.ending = fail(failure_of(error, FailureKind::limit));
    } catch (const __cxxabiv1::__forced_unwind&) {
      leave_runner(Cause::thread_exit);
    }
    if (order.timed) board_.running_since = Time();
    const bool spoiled =
        Housekeeper::is_needed(habits, report.run_ns) && !housekeeper_.tidy(habits);
    if (report.ending != Ending::stored) report.size_bytes = outbox_.size() - report.offset_bytes;
    if (!spoiled || !output_.is_cut_off()) {
      const bool regardless = order.threads > 1 || habits.uses_signals;
      report.marked = static_cast<std::uint8_t>(output_.end_task(index, regardless));
    }
    report.check = mailbox::check_of(report, batch_, index);
    board_.reports[index] = report;
    board_.finished.store(index + 1, std::memory_order_release);
    if (spoiled) leave_runner(Cause::spoiled);
    if (threaded) set_other_threads_stray(true);
  }

  Ending attempt(std::uint32_t index, const mailbox::Order& order, LazyKernel& kernel,
                 mailbox::Report& report) {
    const auto call = inputs_.gather(order, inbox_.data());
    if (!call) return Ending::skipped;
    ResultSink results(outbox_, segments_, mailbox::large_result_bytes(order.rows));
    const CallOutcome outcome = kernel.run(order, *call, results, board_.running_since);
    // A process that the kernel forked has left the kernel, and is no runner.
    if (origin_.forked()) ::_exit(outcome.failure ? 1 : 0);
    report.run_ns = outcome.run_ns;
    if (results.took_segment()) spares_used_ = Clock::now();
    if (outcome.failure) return fail(*outcome.failure);
    if (const store::Blob blob = results.finish()) {
      mailbox::send_blob(socket_.get(), blob.descriptor());
      report.size_bytes = blob.size();
      return Ending::stored;
    }
    if (order.feeds) inputs_.add_result(index, outbox_.span().subspan(report.offset_bytes));
    return Ending::value;
  }

  Ending fail(const Failure& failure) {
    wire::encode_failure(outbox_, failure);
    return Ending::failure;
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
  store::SegmentPool segments_;
  RunnerInputs inputs_;
  std::optional<Time> spares_used_;  ///< Empty while there are none.
  bool thrifty_ = false;
  std::uint32_t batch_ = 0;
  OutputMarker output_{board_.token};
  Housekeeper housekeeper_;  ///< After all that is the runner's own.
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

/// The arguments are `--parent PID --descriptors COUNT --spare BYTES`.
int main(int argc, char** argv) {
  using namespace kernelcast;
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (argc != 7 || first != "--parent") {
    fmt::print("kernelcast-runner {}\n", version());
    if (first != "--version") fmt::print("{}", worker::help);
    return first == "--version" || first == "--help" || first == "-h" ? 0 : 2;
  }
  follow_parent(static_cast<pid_t>(std::strtol(argv[2], nullptr, 10)), SIGKILL);
  try {
    // Messages and transfers must not wait for a core while every slot computes.
    constexpr int niceness = 5;
    std::ignore = ::nice(niceness);
    worker::volunteer_for_oom_killer();
    worker::set_descriptor_limit(std::strtoull(argv[4], nullptr, 10));
    worker::Runner runner(std::strtoull(argv[6], nullptr, 10));
    runner.serve();
    // Kernels' static destructors have no task to answer for them, so they don't run.
    ::_exit(0);
  } catch (const std::exception& error) {
    log::error("a runner can't go on: {}", error.what());
    ::_exit(1);
  }
}
