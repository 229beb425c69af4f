#include "worker/runner_process.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/host.hpp"
#include "wire/limits.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Board;
using mailbox::Claims;
using mailbox::Order;

constexpr std::size_t first_box_bytes = std::size_t{256} << 10;
/// Pages that are already mapped are several times faster to fill than new ones.
constexpr std::size_t kept_box_bytes = 64 * wire::mebibyte;

/// Left alone, OpenBLAS starts a thread for each core in every runner, and OpenMP's idle threads
/// spin for 200 ms on cores that other slots need. The user's own settings win.
std::vector<std::string> library_settings() {
  std::vector<std::string> settings;
  for (const char* name : {"OPENBLAS_NUM_THREADS", "KMP_BLOCKTIME"}) {
    if (std::getenv(name) == nullptr) settings.push_back(fmt::format("{}=1", name));
  }
  return settings;
}

}  // namespace

RunnerProcess::RunnerProcess(const std::filesystem::path& program)
    : sockets_(socket_pair(SOCK_SEQPACKET)),
      board_file_(shared_file("kernelcast-board", sizeof(Board))),
      inbox_file_(shared_file("kernelcast-inbox", first_box_bytes)),
      outbox_file_(shared_file("kernelcast-outbox", first_box_bytes)),
      board_mapping_(board_file_, Mapping::Access::write),
      board_(*reinterpret_cast<Board*>(board_mapping_.data())),
      inbox_(inbox_file_),
      outbox_(outbox_file_, Mapping::Access::read),
      process_({.program = program,
                .arguments = {"--parent", std::to_string(::getpid())},
                .environment = library_settings(),
                .descriptors = {{STDOUT_FILENO, output_.write_end()},
                                {STDERR_FILENO, output_.write_end()},
                                {mailbox::output_fd, output_.read_end()},
                                {mailbox::socket_fd, sockets_.second.get()},
                                {mailbox::board_fd, board_file_.get()},
                                {mailbox::inbox_fd, inbox_file_.get()},
                                {mailbox::outbox_fd, outbox_file_.get()}},
                .own_process_group = true}) {
  sockets_.second.reset();
  output_.close_write_end();
}

void RunnerProcess::write_inbox(std::span<const Task> batch) {
  inbox_.clear();
  inbox_.extend(batch.size() * sizeof(Order));
  for (std::size_t index = 0; index < batch.size(); ++index) {
    const Task& task = batch[index];
    inbox_.pad(ByteSink::alignment);
    inbox_.put_at(index * sizeof(Order), Order{inbox_.size(), task.arguments.size(), task.kernel,
                                               task.rows, task.threads, task.timeout_s > 0});
    inbox_.append(task.arguments.span());
  }
}

void RunnerProcess::start(std::span<const Task> batch, const FindCode& find_code) {
  using Verb = mailbox::Command::Verb;
  output_.begin_batch();
  board_.token = output_.token();
  board_.finished = 0;
  board_.claims = Claims{0, static_cast<std::uint32_t>(batch.size())};
  bool delivered = true;
  try {
    write_inbox(batch);
  } catch (const LimitError& error) {
    undelivered_ = Failure{FailureKind::limit, error.what()};
    delivered = false;
  }
  std::optional<KernelRef> previous;
  for (const Task& task : batch) {
    if (std::exchange(previous, task.kernel) == task.kernel) continue;
    const auto [loaded, is_new] = loaded_.try_emplace(task.kernel);
    if (!std::exchange(loaded->second.wanted, true)) wasted_bytes_ -= loaded->second.memory_bytes;
    if (!is_new) continue;
    if (unmeasured_.empty()) bytes_before_loading_ = private_bytes();
    unmeasured_.push_back(task.kernel);
    delivered = delivered &&
                mailbox::send_command(socket(), {Verb::load, task.kernel}, find_code(task.kernel));
  }
  if (!delivered || !mailbox::send_command(socket(), {Verb::run, {}, inbox_.size()})) {
    process_.signal(SIGKILL);
  }
}

std::size_t RunnerProcess::seal() {
  Claims claims = board_.claims.load();
  while (!board_.claims.compare_exchange_weak(claims,
                                              {claims.started, std::max(claims.started, 1U)})) {
  }
  return std::max(claims.started, 1U);
}

std::optional<Time> RunnerProcess::running_since() const {
  const Time since = board_.running_since;
  return since > Time() ? std::optional(since) : std::nullopt;
}

std::optional<Runners::Result> RunnerProcess::result(std::size_t index) {
  if (index >= board_.finished.load(std::memory_order_acquire)) return std::nullopt;
  const mailbox::Report report = board_.reports[index];
  constexpr std::int64_t impossible_ns = std::int64_t{1} << 60;
  std::size_t end = 0;
  if (report.outcome > wire::Outcome::failure || report.size_bytes > wire::max_task_bytes ||
      report.run_ns < 0 || report.run_ns > impossible_ns ||
      __builtin_add_overflow(report.offset_bytes, report.size_bytes, &end) || !outbox_.cover(end)) {
    return std::nullopt;
  }
  outbox_used_bytes_ = std::max(outbox_used_bytes_, end);
  return Runners::Result{report.outcome,
                         {outbox_.data() + report.offset_bytes, report.size_bytes},
                         1e-9F * static_cast<float>(report.run_ns),
                         report.marked != 0 ? output_.take(static_cast<std::uint32_t>(index)) : ""};
}

std::size_t RunnerProcess::private_bytes() const {
  return kernelcast::private_bytes(std::to_string(process_.pid()));
}

void RunnerProcess::measure_new_kernels() {
  if (unmeasured_.empty()) return;
  const std::size_t grown =
      std::max(private_bytes(), bytes_before_loading_) - bytes_before_loading_;
  for (const KernelRef kernel : unmeasured_) {
    Loaded& loaded = loaded_.at(kernel);
    loaded.memory_bytes = grown / unmeasured_.size();
    if (!loaded.wanted) wasted_bytes_ += loaded.memory_bytes;
  }
  unmeasured_.clear();
}

void RunnerProcess::let_go(KernelRef kernel) {
  const auto loaded = loaded_.find(kernel);
  if (loaded != loaded_.end() && std::exchange(loaded->second.wanted, false)) {
    wasted_bytes_ += loaded->second.memory_bytes;
  }
}

void RunnerProcess::release_memory() {
  release_pages(inbox_file_, kept_box_bytes, inbox_.size());
  release_pages(outbox_file_, kept_box_bytes, std::exchange(outbox_used_bytes_, 0));
}

Failure RunnerProcess::crash(const ExitStatus& status) const {
  if (undelivered_) return *undelivered_;
  Failure failure{FailureKind::crashed,
                  fmt::format("{} with {}", status.signal != 0 ? "crashed" : "ended its process",
                              status.describe())};
  const auto site = board_.crash_site;
  if (site[0] != '\0')
    failure.message += " at " + std::string(site.begin(), std::ranges::find(site, '\0'));
  if (status.signal == SIGKILL) failure.message += "; its host may have run out of memory";
  if (const std::uint32_t assertion = board_.assertion.load()) failure.label = assertion - 1;
  return failure;
}

}  // namespace kernelcast::worker
