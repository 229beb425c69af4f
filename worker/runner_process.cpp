#include "worker/runner_process.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/host.hpp"
#include "wire/limits.hpp"
#include "worker/inbox.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Board;
using mailbox::Claims;
using mailbox::Ending;
using Verb = mailbox::Command::Verb;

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

/// A file that could shrink would make this process fault as it reads the value.
store::Blob checked_blob(Descriptor file, std::uint64_t size_bytes) {
  if (!file) {
    throw LimitError("the worker has no file descriptor left for the result; raise `ulimit -Hn`");
  }
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 ||
      (::fcntl(file.get(), F_GETFL) & O_ACCMODE) != O_RDONLY) {
    throw FormatError("damaged its runner, which gave no sealed memory as the result");
  }
  return {std::move(file), size_bytes};
}

}  // namespace

RunnerProcess::RunnerProcess(const Settings& settings)
    : sockets_(socket_pair(SOCK_SEQPACKET)),
      board_file_(shared_file("kernelcast-board", sizeof(Board))),
      inbox_file_(shared_file("kernelcast-inbox", first_box_bytes)),
      outbox_file_(shared_file("kernelcast-outbox", first_box_bytes)),
      board_mapping_(board_file_, Mapping::Access::write),
      board_(*reinterpret_cast<Board*>(board_mapping_.data())),
      inbox_(inbox_file_),
      outbox_(outbox_file_, Mapping::Access::read),
      process_({.program = settings.program,
                .arguments = {"--parent", std::to_string(::getpid()), "--descriptors",
                              std::to_string(settings.descriptors), "--spare",
                              std::to_string(settings.spare_bytes)},
                .environment = library_settings(),
                .descriptors = {{STDOUT_FILENO, output_.write_end()},
                                {STDERR_FILENO, output_.write_end()},
                                {mailbox::output_fd, output_.read_end()},
                                {mailbox::socket_fd, sockets_.second.get()},
                                {mailbox::board_fd, board_file_.get()},
                                {mailbox::inbox_fd, inbox_file_.get()},
                                {mailbox::outbox_fd, outbox_file_.get()}},
                .own_process_group = true,
                .same_session = true}) {
  sockets_.second.reset();
  output_.close_write_end();
}

RunnerProcess::News RunnerProcess::hear() {
  mailbox::Heard heard = mailbox::receive_notice(socket());
  if (heard.closed) return News::closed;
  if (heard.notice == mailbox::Notice::blob && results_.size() < expected_.size()) {
    results_.push_back(std::move(heard.blob));
  }
  if (heard.notice == mailbox::Notice::dying) return News::dying;
  if (heard.notice != mailbox::Notice::idle) return News::none;
  if (batches_ == 0) program_ = program();
  return News::idle;
}

void RunnerProcess::start(const Batch& batch, const Supplies& supplies) {
  output_.begin_batch();
  board_.token = output_.token();
  board_.finished = 0;
  board_.assertion.store(0, std::memory_order_relaxed);
  board_.crash_site[0] = '\0';
  ++batches_;
  board_.claims = Claims{0, static_cast<std::uint32_t>(batch.tasks.size())};
  expected_.clear();
  for (const Task& task : batch.tasks) expected_.push_back({task.rows, task.follows});
  try {
    write_inbox(inbox_, batch);
    for (const Input& input : batch.inputs) {
      if (input.place == Place::shelf && !inputs_.emplace_back(supplies.find_blob(input.name))) {
        throw ClusterError("the worker has lost one of the task's inputs");
      }
    }
    if (send_kernels(batch, supplies) && send_blobs_and_run(supplies.short_of_memory())) return;
  } catch (const Error& error) {
    verdict_ = failure_of(error, FailureKind::limit);
  }
  process_.signal(SIGKILL);
}

bool RunnerProcess::send_kernels(const Batch& batch, const Supplies& supplies) {
  std::optional<KernelRef> previous;
  for (const Task& task : batch.tasks) {
    if (std::exchange(previous, task.kernel) == task.kernel) continue;
    const auto [loaded, is_new] = loaded_.try_emplace(task.kernel);
    if (!std::exchange(loaded->second.wanted, true)) wasted_bytes_ -= loaded->second.memory_bytes;
    if (!is_new) continue;
    if (unmeasured_.empty()) bytes_before_loading_ = private_bytes();
    unmeasured_.push_back(task.kernel);
    const int code = supplies.find_code(task.kernel);
    if (!mailbox::send_command(socket(), {.verb = Verb::load, .kernel = task.kernel}, {&code, 1})) {
      return false;
    }
  }
  return true;
}

bool RunnerProcess::send_blobs_and_run(bool thrifty) {
  for (std::span<const store::Blob> rest = inputs_;;) {
    mailbox::Command command{.thrifty = thrifty,
                             .batch = batches_,
                             .inbox_bytes = inbox_.size(),
                             .blobs = std::min(rest.size(), mailbox::max_command_blobs)};
    std::array<int, mailbox::max_command_blobs> descriptors{};
    for (std::size_t blob = 0; blob < command.blobs; ++blob) {
      descriptors[blob] = rest[blob].descriptor();
      command.blob_bytes[blob] = rest[blob].size();
    }
    rest = rest.subspan(command.blobs);
    if (!rest.empty()) command.verb = Verb::share;
    const bool sent = mailbox::send_command(socket(), command, {descriptors.data(), command.blobs});
    if (!sent || rest.empty()) return sent;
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
  if (!is_possible(report, index)) {
    damaged_ = true;
    return std::nullopt;
  }
  Runners::Result result{
      .outcome = report.ending == Ending::failure ? wire::Outcome::failure : wire::Outcome::value,
      .run_s = 1e-9F * static_cast<float>(report.run_ns),
      .skipped = report.ending == Ending::skipped};
  if (report.ending == Ending::stored) {
    if (!take_blob(report.size_bytes, result)) return std::nullopt;
  } else {
    std::size_t end = 0;
    if (__builtin_add_overflow(report.offset_bytes, report.size_bytes, &end) ||
        !outbox_.cover(end)) {
      return std::nullopt;
    }
    outbox_used_bytes_ = std::max(outbox_used_bytes_, end);
    result.payload = {outbox_.data() + report.offset_bytes, report.size_bytes};
  }
  if (report.marked != 0) result.output = output_.take(static_cast<std::uint32_t>(index));
  return result;
}

bool RunnerProcess::is_possible(const mailbox::Report& report, std::size_t index) const {
  constexpr std::int64_t impossible_ns = std::int64_t{1} << 60;
  if (report.check != mailbox::check_of(report, batches_, index)) return false;
  if (report.run_ns < 0 || report.run_ns > impossible_ns) return false;
  const bool large = report.size_bytes >= mailbox::large_result_bytes(expected_[index].rows);
  switch (report.ending) {
    case Ending::value:
      return !large;
    case Ending::failure:
      return report.size_bytes <= wire::max_task_bytes;
    case Ending::stored:
      return large && report.size_bytes <= wire::max_value_bytes;
    case Ending::skipped:
      return expected_[index].follows;
  }
  return false;
}

bool RunnerProcess::take_blob(std::uint64_t size_bytes, Runners::Result& result) {
  // The blob was sent before the board told of it, so it is next unless the board is wrong. Then
  // this may have taken the notice that the runner is idle, which must not go unanswered.
  if (results_.empty()) hear();
  if (results_.empty()) {
    process_.signal(SIGKILL);
    return false;
  }
  Descriptor file = std::move(results_.front());
  results_.pop_front();
  payload_.clear();
  try {
    result.blob = checked_blob(std::move(file), size_bytes);
    result.outcome = wire::Outcome::stored;
    payload_.put(size_bytes);
  } catch (const Error& error) {
    result.outcome = wire::Outcome::failure;
    wire::encode_failure(payload_, failure_of(error, FailureKind::crashed));
  }
  result.payload = payload_.span();
  return true;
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
  inputs_.clear();
  results_.clear();
  release_pages(inbox_file_, kept_box_bytes, inbox_.size());
  release_pages(outbox_file_, kept_box_bytes, std::exchange(outbox_used_bytes_, 0));
}

}  // namespace kernelcast::worker
