#include "support/process.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (auto& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(std::vector<std::string> entries) {
  const auto given = static_cast<std::ptrdiff_t>(entries.size());
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string_view entry(*inherited);
    const auto name = entry.substr(0, entry.find('=') + 1);
    const auto replaces = [&](const std::string& other) { return other.starts_with(name); };
    if (std::none_of(entries.begin(), entries.begin() + given, replaces)) {
      entries.emplace_back(entry);
    }
  }
  return entries;
}

/// What posix_spawn does to the child between its birth and its exec.
class SpawnPlan {
 public:
  explicit SpawnPlan(const Command& command) {
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    plan_descriptors(command.descriptors);

    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int apart = command.same_session ? POSIX_SPAWN_SETPGROUP : POSIX_SPAWN_SETSID;
    const int group = command.own_process_group ? apart : 0;
    posix_spawnattr_setflags(
        &attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | group));
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  }

  posix_spawn_file_actions_t actions{};
  posix_spawnattr_t attributes{};

 private:
  void plan_descriptors(const std::vector<std::pair<int, int>>& descriptors) {
    int first_unused = STDERR_FILENO + 1;
    for (const auto& [target, source] : descriptors) {
      first_unused = std::max(first_unused, target + 1);
    }
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    // Copied above every target first, so that no move overwrites the source of a later one.
    for (const auto& [target, source] : descriptors) {
      copies_.emplace_back(::fcntl(source, F_DUPFD_CLOEXEC, first_unused));
      posix_spawn_file_actions_adddup2(&actions, copies_.back().get(), target);
    }
    for (int fd = STDERR_FILENO + 1; fd < first_unused; ++fd) {
      const auto is_target = [&](const auto& move) { return move.first == fd; };
      if (std::ranges::none_of(descriptors, is_target))
        posix_spawn_file_actions_addclose(&actions, fd);
    }
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
#endif
  }

  std::vector<Descriptor> copies_;
};

std::string name_of_signal(int number) {
#if __GLIBC_PREREQ(2, 32)
  if (const char* name = ::sigabbrev_np(number)) return fmt::format("SIG{}", name);
#endif
  return fmt::format("signal {}", number);
}

}  // namespace

std::string ExitStatus::describe() const {
  if (signal == 0) return fmt::format("exit status {}", code);
  std::string meaning = ::strsignal(signal);
  meaning[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(meaning[0])));
  return fmt::format("{} ({})", name_of_signal(signal), meaning);
}

Process::Process(const Command& command)
    : owner_(::getpid()), leads_group_(command.own_process_group) {
  std::vector<std::string> arguments{command.program.string()};
  arguments.insert(arguments.end(), command.arguments.begin(), command.arguments.end());
  auto environment = environment_with(command.environment);
  const SpawnPlan plan(command);
  const int error = ::posix_spawnp(&pid_, command.program.c_str(), &plan.actions, &plan.attributes,
                                   pointers_to(arguments).data(), pointers_to(environment).data());
  if (error != 0) {
    errno = error;
    throw_errno(fmt::format("can't start {}", command.program.string()));
  }
}

Process::Process(Process&& other) noexcept
    : pid_(std::exchange(other.pid_, -1)),
      owner_(other.owner_),
      leads_group_(other.leads_group_),
      status_(other.status_) {}

Process::~Process() {
  // A forked copy of the owner must leave the owner's children alone.
  if (pid_ < 0 || status_ || ::getpid() != owner_) return;
  signal(SIGKILL);
  wait();
}

void Process::signal(int number) const {
  if (pid_ > 0 && !status_) ::kill(pid_, number);
}

std::optional<ExitStatus> Process::reap(int flags) {
  while (!status_) {
    // Looked at first and reaped afterwards: until then, nobody else can have its group's number.
    siginfo_t ending{};
    if (::waitid(P_PID, static_cast<id_t>(pid_), &ending, WEXITED | WNOWAIT | flags) == 0) {
      if (ending.si_pid == 0) break;
      if (leads_group_) ::kill(-pid_, SIGKILL);
      ::waitpid(pid_, nullptr, WNOHANG);
      status_ = ending.si_code == CLD_EXITED ? ExitStatus{ending.si_status, 0}
                                             : ExitStatus{0, ending.si_status};
    } else if (errno != EINTR) {
      status_ = ExitStatus{-1, 0};  // The host program ignores SIGCHLD, or reaped it for us.
    }
  }
  return status_;
}

std::optional<ExitStatus> Process::poll() { return reap(WNOHANG); }

std::optional<ExitStatus> Process::wait_for(std::chrono::milliseconds limit) {
  using std::chrono::microseconds;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (microseconds pause(100); !poll() && std::chrono::steady_clock::now() < deadline;
       pause = std::min(pause * 3 / 2, microseconds(10'000))) {
    std::this_thread::sleep_for(pause);
  }
  return status_;
}

ExitStatus Process::wait() { return reap(0).value_or(ExitStatus{-1, 0}); }

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("can't create a socket pair");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void follow_parent(pid_t parent, int signal) {
  ::prctl(PR_SET_PDEATHSIG, signal);
  if (::getppid() != parent) ::kill(::getpid(), signal);
}

}  // namespace kernelcast
