// Child processes that never outlive their owner.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sys/types.h>

#include "support/files.hpp"

namespace kernelcast {

struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  /// "NAME=value" entries, which add to or replace this process's environment.
  std::vector<std::string> environment;
  /// Pairs of (number in the child, descriptor here). The child keeps standard output and standard
  /// error, reads /dev/null unless 0 is given, and gets nothing else.
  std::vector<std::pair<int, int>> descriptors;
  /// Keeps the terminal's signals, Ctrl-C among them, from the child. Whatever is left of its
  /// group when it is reaped is killed.
  bool own_process_group = false;
  /// Such a child otherwise gets a session too, in which it may write to the terminal freely. Linux
  /// may share the CPU between sessions first, and heed `nice` only within each.
  bool same_session = false;
};

/// How a process ended.
struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< 0 if it exited.

  [[nodiscard]] bool ok() const { return code == 0 && signal == 0; }
  /// "exit status 3" or "SIGSEGV (segmentation fault)".
  [[nodiscard]] std::string describe() const;
};

/// A child process. Destroying it kills and reaps the child, if it still runs.
class Process {
 public:
  /// Throws an Error if the program can't be started.
  explicit Process(const Command& command);
  Process(Process&& other) noexcept;
  Process& operator=(Process&&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// Does nothing once the child is reaped, as its number may belong to another by then.
  void signal(int number) const;

  /// Empty while the child runs.
  std::optional<ExitStatus> poll();
  std::optional<ExitStatus> wait_for(std::chrono::milliseconds limit);
  ExitStatus wait();

 private:
  std::optional<ExitStatus> reap(int flags);

  pid_t pid_ = -1;
  pid_t owner_ = -1;
  bool leads_group_ = false;
  std::optional<ExitStatus> status_;
};

/// Two connected Unix sockets; `type` is SOCK_STREAM or SOCK_SEQPACKET.
std::pair<Descriptor, Descriptor> socket_pair(int type);

/// Has `signal` sent to this process when the *thread* that started it ends, or at once if the
/// process `parent` is gone already.
void follow_parent(pid_t parent, int signal);

}  // namespace kernelcast
