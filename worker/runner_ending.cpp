// How a runner ended, as its worker makes it out.
#include <algorithm>
#include <csignal>
#include <fstream>

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "worker/runner_process.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Cause;

std::string_view explanation_of(Cause cause) {
  if (cause == Cause::stack_overflow) return ", in a stack overflow";
  if (cause == Cause::stray_thread) return ", on a thread that an earlier task left running";
  return "";
}

}  // namespace

std::optional<std::uint64_t> RunnerProcess::count_oom_kills() {
  std::ifstream counts("/proc/vmstat");
  std::string name;
  for (std::uint64_t count = 0; counts >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return std::nullopt;
}

std::optional<ino_t> RunnerProcess::program() const {
  struct stat status{};
  if (::stat(fmt::format("/proc/{}/exe", process_.pid()).c_str(), &status) != 0) return {};
  return status.st_ino;
}

void RunnerProcess::kill_for(std::string offence) {
  if (!verdict_) verdict_ = {FailureKind::crashed, std::move(offence)};
  process_.signal(SIGKILL);
}

void RunnerProcess::check_program() {
  if (const auto now = program(); now && program_ && now != program_) {
    kill_for("replaced its process with another program");
  }
}

bool RunnerProcess::check_stopped() {
  siginfo_t stop{};
  if (::waitid(P_PID, static_cast<id_t>(process_.pid()), &stop, WSTOPPED | WNOHANG) != 0 ||
      stop.si_pid == 0) {
    return false;
  }
  if (stop.si_status != SIGTTIN && stop.si_status != SIGTTOU) return true;
  kill_for("was stopped for using the terminal");
  return false;
}

ExitStatus RunnerProcess::foretold_status() const {
  const mailbox::LastWords words = board_.last_words;
  if (words.cause == Cause::none || words.signal >= NSIG) return {.signal = SIGKILL};
  return {words.code, words.signal};
}

std::size_t RunnerProcess::started() const {
  const std::uint32_t started = board_.claims.load().started;
  if (board_.last_words.load().cause != Cause::stray_thread) return started;
  return std::min(started, board_.finished.load());
}

Failure RunnerProcess::crash(const ExitStatus& status) const {
  if (verdict_) return *verdict_;
  const Cause cause = board_.last_words.load().cause;
  if (cause == Cause::thread_exit) return {FailureKind::crashed, "ended its runner's thread"};
  if (cause == Cause::damaged || damaged_) {
    return {FailureKind::crashed, "wrote over memory of its runner"};
  }
  Failure failure{FailureKind::crashed,
                  fmt::format("{} with {}", status.signal != 0 ? "crashed" : "ended its process",
                              status.describe())};
  const auto site = board_.crash_site;
  if (site[0] != '\0')
    failure.message += " at " + std::string(site.begin(), std::ranges::find(site, '\0'));
  failure.message += explanation_of(cause);
  if (status.signal == SIGKILL && (!oom_kills_ || oom_kills_ != count_oom_kills())) {
    failure.message +=
        oom_kills_ ? "; it most likely ran out of memory" : "; its host may have run out of memory";
  }
  if (const std::uint32_t assertion = board_.assertion.load()) failure.label = assertion - 1;
  return failure;
}

}  // namespace kernelcast::worker
