#include "worker/runner_pool.hpp"

#include <csignal>

#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "support/log.hpp"

namespace kernelcast::worker {
namespace {

/// A shared object can't reliably be unloaded, so a runner is replaced once it has loaded this
/// many, or keeps this much for kernels that nobody holds.
constexpr std::size_t most_loads = 256;
constexpr std::size_t most_wasted_bytes = std::size_t{128} << 20;

/// A runner takes longer to end if it dumps core or has much memory, and its slot doesn't wait.
constexpr std::chrono::milliseconds death_patience{20};
constexpr std::chrono::seconds core_dump_patience{60};
/// A batch system that suspends a job stops the worker too within this time.
constexpr std::chrono::seconds stop_patience{1};

}  // namespace

struct RunnerPool::Member : std::enable_shared_from_this<Member> {
  Member(boost::asio::io_context& io, const RunnerProcess::Settings& settings)
      : runner(settings),
        socket(io, runner.socket()),
        output(io, runner.output().read_end()),
        timer(io) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    socket.release();
    output.release();
  }

  /// In place of any earlier action. It is left undone if this is gone by then.
  void after(Clock::duration delay, std::function<void()> action) {
    timer.expires_after(delay);
    timer.async_wait([self = weak_from_this(), turn = ++turns,
                      action = std::move(action)](boost::system::error_code /*error*/) {
      if (const auto member = self.lock(); member && member->turns == turn) action();
    });
  }

  RunnerProcess runner;

  boost::asio::posix::stream_descriptor socket;
  boost::asio::posix::stream_descriptor output;
  boost::asio::steady_timer timer;
  std::uint64_t turns = 0;
  bool dying = false;
  bool was_ready = false;
  bool idle = false;
  bool outdated = false;
};

RunnerPool::RunnerPool(boost::asio::io_context& io, SlotIndex count,
                       RunnerProcess::Settings settings, Hooks hooks)
    : io_(io),
      hooks_(std::move(hooks)),
      settings_(std::move(settings)),
      child_signals_(io, SIGCHLD),
      members_(count) {
  watch_children();
  for (SlotIndex slot = 0; slot < count; ++slot) replace(slot);
}

RunnerPool::~RunnerPool() {
  // All at once, so that they take their memory apart in parallel.
  for (const auto& member : members_) member->runner.process().signal(SIGKILL);
}

void RunnerPool::start(SlotIndex slot, const Batch& batch) {
  members_[slot]->idle = false;
  members_[slot]->runner.start(batch, hooks_.supplies);
}

std::size_t RunnerPool::seal(SlotIndex slot) { return members_[slot]->runner.seal(); }

std::size_t RunnerPool::started(SlotIndex slot) { return members_[slot]->runner.started(); }

std::optional<Time> RunnerPool::running_since(SlotIndex slot) {
  return members_[slot]->runner.running_since();
}

std::optional<Runners::Result> RunnerPool::result(SlotIndex slot, std::size_t index) {
  return members_[slot]->runner.result(index);
}

std::string RunnerPool::last_output(SlotIndex slot) {
  return members_[slot]->runner.output().take_rest();
}

void RunnerPool::kill(SlotIndex slot) {
  members_[slot]->runner.process().signal(SIGKILL);
  expect_death(slot);
}

void RunnerPool::expect_death(SlotIndex slot) {
  if (std::exchange(members_[slot]->dying, true)) return;
  members_[slot]->after(death_patience, [this, slot] {
    Member& member = *lingering_.emplace_back(members_[slot]);
    member.after(core_dump_patience, [&member] { member.runner.process().signal(SIGKILL); });
    bury(slot, member.runner.foretold_status());
    hooks_.on_quiet();
  });
}

void RunnerPool::continue_soon(SlotIndex slot) {
  Member& member = *members_[slot];
  if (member.dying) return;
  member.after(stop_patience, [&member] { member.runner.process().signal(SIGCONT); });
}

void RunnerPool::let_go(KernelRef kernel) {
  for (SlotIndex slot = 0; slot < members_.size(); ++slot) {
    members_[slot]->runner.let_go(kernel);
    retire_if_due(slot);
  }
}

void RunnerPool::retire_all() {
  for (SlotIndex slot = 0; slot < members_.size(); ++slot) {
    members_[slot]->outdated = members_[slot]->runner.kernels_loaded() > 0;
    retire_if_due(slot);
  }
}

bool RunnerPool::retire_if_due(SlotIndex slot) {
  const Member& member = *members_[slot];
  const bool due = member.outdated || member.runner.kernels_loaded() >= most_loads ||
                   member.runner.wasted_bytes() > most_wasted_bytes;
  if (!member.idle || !due) return false;
  kill(slot);
  return true;
}

void RunnerPool::replace(SlotIndex slot) {
  members_[slot] = std::make_shared<Member>(io_, settings_);
  listen(slot);
  listen_to_output(slot);
}

bool RunnerPool::is_present(const std::weak_ptr<Member>& member, SlotIndex slot) const {
  return !member.expired() && member.lock() == members_[slot];
}

void RunnerPool::listen(SlotIndex slot) {
  members_[slot]->socket.async_wait(
      boost::asio::posix::descriptor_base::wait_read,
      [this, slot, member = std::weak_ptr(members_[slot])](boost::system::error_code /*error*/) {
        if (is_present(member, slot)) on_readable(slot);
      });
}

void RunnerPool::listen_to_output(SlotIndex slot) {
  members_[slot]->output.async_wait(
      boost::asio::posix::descriptor_base::wait_read,
      [this, slot, member = std::weak_ptr(members_[slot])](boost::system::error_code /*error*/) {
        if (is_present(member, slot) && members_[slot]->runner.output().read())
          listen_to_output(slot);
      });
}

void RunnerPool::on_readable(SlotIndex slot) {
  Member& member = *members_[slot];
  const RunnerProcess::News news = member.runner.hear();
  // The socket closes when the runner dies, which SIGCHLD then reports, with the cause. A runner
  // whose kernel closed the socket exits at the end of that task.
  if (news == RunnerProcess::News::closed) return member.runner.check_program();
  if (news == RunnerProcess::News::dying) return expect_death(slot);
  listen(slot);
  if (news != RunnerProcess::News::idle || member.dying) return;

  if (!std::exchange(member.was_ready, true)) stillbirths_ = 0;
  member.idle = true;
  member.runner.measure_new_kernels();
  if (retire_if_due(slot)) return;
  hooks_.on_idle(slot);
  member.runner.output().end_batch();
  member.runner.release_memory();
  hooks_.on_quiet();
}

void RunnerPool::watch_children() {
  child_signals_.async_wait([this](boost::system::error_code error, int /*signal*/) {
    if (error) return;
    watch_children();
    for (SlotIndex slot = 0; slot < members_.size(); ++slot) {
      if (const auto status = members_[slot]->runner.process().poll()) {
        bury(slot, *status);
      } else if (members_[slot]->runner.check_stopped()) {
        continue_soon(slot);
      }
    }
    std::erase_if(lingering_,
                  [](const auto& member) { return member->runner.process().poll().has_value(); });
    hooks_.on_quiet();
  });
}

void RunnerPool::bury(SlotIndex slot, const ExitStatus& status) {
  OutputReader& output = members_[slot]->runner.output();
  output.read();
  if (!members_[slot]->was_ready && ++stillbirths_ > 3 * members_.size()) {
    throw Error(fmt::format("{} keeps ending at its start, with {}", settings_.program.string(),
                            status.describe()));
  }
  const Failure crash = members_[slot]->runner.crash(status);
  log::debug("the runner of slot {} {}", slot, crash.message);
  hooks_.on_died(slot, crash);
  output.end_batch();
  replace(slot);
}

}  // namespace kernelcast::worker
