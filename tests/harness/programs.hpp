// Running the product's programs from tests: one to its end, or a whole cluster.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"

namespace kernelcast::testing {

struct Finished {
  ExitStatus status;
  std::string out;
  std::string err;
};

/// Runs a program to its end, and collects what it printed.
Finished run(Command command);

/// Writes `content` to `path`, making its folders, and returns the path.
std::filesystem::path write_file(const std::filesystem::path& path, std::string_view content);

enum class Transport : std::uint8_t { ipc, tcp };

/// Words that go before a program's own, such as a command that enters a namespace.
using Launcher = std::vector<std::string>;

/// A scheduler as a process of its own, on loopback, and the workers that are added to it.
class Cluster {
 public:
  /// Returns once the cluster file is there. `environment` and `flags` are the scheduler's.
  explicit Cluster(Transport transport = Transport::tcp, std::vector<std::string> environment = {},
                   std::vector<std::string> flags = {}, Launcher launcher = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }
  [[nodiscard]] std::filesystem::path file() const { return folder() / "state/cluster.json"; }
  Process& scheduler() { return *scheduler_; }
  /// Kills the scheduler if it still runs, and starts another on its folder.
  void restart_scheduler();

  /// Starts a worker, whose cache is `folder() / "cache" / name`. Flags in `more` take precedence.
  Process& add_worker(const std::string& name, int slots = 1, std::vector<std::string> more = {},
                      const std::vector<std::string>& environment = {},
                      const Launcher& launcher = {});

 private:
  TemporaryFolder folder_;
  std::vector<std::string> environment_;
  std::vector<std::string> flags_;
  Launcher launcher_;
  std::optional<Process> scheduler_;
  std::deque<Process> workers_;
};

}  // namespace kernelcast::testing
