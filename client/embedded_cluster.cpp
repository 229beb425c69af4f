#include "client/embedded_cluster.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <deque>

#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/host.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

constexpr int most_workers = 1024;

/// One of the cluster's programs. It gets SIGTERM when the thread that started it ends.
class Member {
 public:
  Member(std::string_view program, std::vector<std::string> arguments)
      : program_(program),
        ready_(socket_pair(SOCK_STREAM)),
        process_(command(std::move(arguments))) {
    ready_.second.reset();
  }
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() {
    process_.signal(SIGTERM);
    process_.wait_for(std::chrono::seconds(5));
  }

  void wait_until_ready() {
    char byte = 0;
    ssize_t count = 0;
    do {
      count = ::read(ready_.first.get(), &byte, 1);
    } while (count < 0 && errno == EINTR);
    ready_.first.reset();
    if (count == 1) return;
    throw ClusterError(
        fmt::format("can't start an embedded cluster: {} ended with {}; see its standard error",
                    program_, process_.wait().describe()));
  }

 private:
  Command command(std::vector<std::string> arguments) const {
    constexpr int ready_fd = 3;
    arguments.insert(arguments.end(), {"--parent", std::to_string(::getpid()), "--ready-fd",
                                       std::to_string(ready_fd)});
    // Ctrl-C is the client's to handle, and its standard output is the client's to write.
    return {.program = find_program(program_),
            .arguments = std::move(arguments),
            .descriptors = {{STDOUT_FILENO, STDERR_FILENO}, {ready_fd, ready_.second.get()}},
            .own_process_group = true};
  }

  std::string program_;
  std::pair<Descriptor, Descriptor> ready_;
  Process process_;
};

/// Workers end before their scheduler, and it before its folder.
class Programs {
 public:
  explicit Programs(const ClusterOptions& options)
      : scheduler_("kernelcast-scheduler", {"--state-dir", folder_.path(), "--temporary"}) {
    scheduler_.wait_until_ready();
    const int slots =
        options.slots > 0 ? options.slots : std::max(1, available_cores() / options.workers);
    for (int index = 1; index <= options.workers; ++index) {
      std::vector<std::string> arguments{"--cluster", cluster_file(),
                                         "--slots",   std::to_string(slots),
                                         "--name",    fmt::format("local-{}", index)};
      if (!options.cache_dir.empty()) {
        arguments.insert(arguments.end(), {"--cache-dir", absolute(options.cache_dir)});
      }
      workers_.emplace_back("kernelcast-worker", std::move(arguments));
    }
    for (Member& worker : workers_) worker.wait_until_ready();
  }

  [[nodiscard]] std::filesystem::path cluster_file() const {
    return folder_.path() / "cluster.json";
  }

 private:
  TemporaryFolder folder_;
  Member scheduler_;
  std::deque<Member> workers_;
};

}  // namespace

EmbeddedCluster::EmbeddedCluster(const ClusterOptions& options) {
  if (options.workers < 1 || options.workers > most_workers) {
    throw ArgumentError(fmt::format("an embedded cluster has 1 to {} workers, not {}", most_workers,
                                    options.workers));
  }
  if (options.slots < 0 || std::cmp_greater(options.slots, wire::max_worker_slots)) {
    throw ArgumentError(fmt::format("a worker has 1 to {} slots, or 0 to share the cores, not {}",
                                    wire::max_worker_slots, options.slots));
  }
  std::promise<std::filesystem::path> start;
  auto started = start.get_future();
  parent_ = std::thread(
      [options, start = std::move(start), dismissal = dismissal_.get_future()]() mutable {
        try {
          const Programs programs(options);
          start.set_value(programs.cluster_file());
          dismissal.wait();
        } catch (...) {
          start.set_exception(std::current_exception());
        }
      });
  try {
    cluster_file_ = started.get();
  } catch (const std::exception& error) {
    parent_.join();
    throw ClusterError(error.what());
  }
}

EmbeddedCluster::~EmbeddedCluster() {
  dismissal_.set_value();
  parent_.join();
}

}  // namespace kernelcast::detail
