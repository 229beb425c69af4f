#include "client/embedded_cluster.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <memory>

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "kernel_registry/native_cache.hpp"
#include "support/host.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"
#include "support/signals.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

constexpr int most_workers = 1024;
/// Far more than the three that a task may take down, so that it alone pays for that.
constexpr int replacements_per_worker = 100;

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

  /// Gives up if `dismissal` has an event first.
  void wait_until_ready(int dismissal) {
    std::array lines{pollfd{dismissal, POLLIN, 0}, lifeline()};
    while (::poll(lines.data(), lines.size(), -1) < 0) {
    }
    if (lines[0].revents != 0) throw ClusterError("its client has gone");
    char byte = 0;
    ssize_t count = 0;
    do {
      count = ::read(ready_.first.get(), &byte, 1);
    } while (count < 0 && errno == EINTR);
    if (count == 1) return;
    throw ClusterError(
        fmt::format("can't start an embedded cluster: {} ended with {}; see its standard error",
                    program_, wait().describe()));
  }

  /// Once it is ready, this has an event when it ends.
  [[nodiscard]] pollfd lifeline() const { return {ready_.first.get(), POLLIN, 0}; }
  ExitStatus wait() { return process_.wait(); }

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

ClusterOptions with_defaults(ClusterOptions options) {
  if (options.slots == 0) options.slots = std::max(1, available_cores() / options.workers);
  if (options.memory_bytes == 0) {
    options.memory_bytes =
        available_memory_bytes() / 2 / static_cast<std::uint64_t>(options.workers);
  }
  options.cache_dir = absolute(options.cache_dir.empty() ? default_cache_dir() : options.cache_dir);
  return options;
}

/// Workers end before their scheduler, and it before its folder.
class Programs {
 public:
  Programs(ClusterOptions options, int dismissal)
      : options_(with_defaults(std::move(options))),
        scheduler_("kernelcast-scheduler", {"--state-dir", folder_.path(), "--temporary",
                                            "--cache-dir", options_.cache_dir}),
        workers_(static_cast<std::size_t>(options_.workers)) {
    // They share one standard error, where one warning is enough.
    cache_warned_ = !CacheFolder(options_.cache_dir).check();
    scheduler_.wait_until_ready(dismissal);
    for (std::size_t index = 0; index < workers_.size(); ++index) start_worker(index);
    for (const auto& worker : workers_) worker->wait_until_ready(dismissal);
  }

  [[nodiscard]] std::filesystem::path cluster_file() const {
    return folder_.path() / "cluster.json";
  }

  /// Returns when `dismissal` has an event or the scheduler ends. Throws if workers keep dying.
  void supervise(int dismissal) {
    for (int replacements = replacements_per_worker * options_.workers;;) {
      std::vector<pollfd> lines{{dismissal, POLLIN, 0}, scheduler_.lifeline()};
      for (const auto& worker : workers_) lines.push_back(worker->lifeline());
      if (::poll(lines.data(), lines.size(), -1) < 0) continue;
      const auto ended = std::ranges::find_if(lines, &pollfd::revents) - lines.begin();
      if (ended < 2) return;

      const auto index = static_cast<std::size_t>(ended - 2);
      const std::string ending = workers_[index]->wait().describe();
      if (replacements-- == 0)
        throw ClusterError("its workers keep ending, the last with " + ending);
      log::warning("an embedded worker ended with {}; starting another", ending);
      start_worker(index);
      workers_[index]->wait_until_ready(dismissal);
    }
  }

 private:
  void start_worker(std::size_t index) {
    std::vector<std::string> arguments{"--cluster",   cluster_file(),
                                       "--slots",     std::to_string(options_.slots),
                                       "--name",      fmt::format("local-{}", index + 1),
                                       "--cache-dir", options_.cache_dir,
                                       "--memory",    std::to_string(options_.memory_bytes)};
    if (cache_warned_) arguments.emplace_back("--cache-warned");
    workers_[index] = std::make_unique<Member>("kernelcast-worker", std::move(arguments));
  }

  ClusterOptions options_;
  bool cache_warned_ = false;
  TemporaryFolder folder_;
  Member scheduler_;
  std::vector<std::unique_ptr<Member>> workers_;
};

void keep_cluster(const ClusterOptions& options, std::promise<std::filesystem::path>& start,
                  int dismissal) {
  std::optional<Programs> programs;
  try {
    start.set_value(programs.emplace(options, dismissal).cluster_file());
    programs->supervise(dismissal);
  } catch (const std::exception& error) {
    if (!programs) return start.set_exception(std::current_exception());
    log::error("stopping the embedded cluster: {}", error.what());
  }
}

}  // namespace

EmbeddedCluster::EmbeddedCluster(const ClusterOptions& options, Waiter waiter)
    : dismissal_(socket_pair(SOCK_STREAM)) {
  if (options.workers < 1 || options.workers > most_workers) {
    throw ArgumentError(fmt::format("an embedded cluster has 1 to {} workers, not {}", most_workers,
                                    options.workers));
  }
  if (options.slots < 0 || std::cmp_greater(options.slots, wire::max_worker_slots)) {
    throw ArgumentError(fmt::format("a worker has 1 to {} slots, or 0 to share the cores, not {}",
                                    wire::max_worker_slots, options.slots));
  }
  if (options.memory_bytes != 0 && options.memory_bytes < wire::mebibyte) {
    throw ArgumentError(fmt::format(
        "a worker's memory is at least 1 MiB, or 0 to share half of the host's, not {} bytes",
        options.memory_bytes));
  }
  const auto start = std::make_shared<std::promise<std::filesystem::path>>();
  auto started = start->get_future();
  parent_ = thread_without_signals([options, start, dismissal = dismissal_.second.get()] {
    keep_cluster(options, *start, dismissal);
  });
  try {
    waiter([&](std::chrono::nanoseconds slice) {
      return started.wait_for(slice) == std::future_status::ready;
    });
  } catch (...) {
    dismiss();
    throw;
  }
  try {
    cluster_file_ = started.get();
  } catch (const std::exception& error) {
    parent_.join();
    throw ClusterError(error.what());
  }
}

EmbeddedCluster::~EmbeddedCluster() { dismiss(); }

void EmbeddedCluster::dismiss() {
  // Not closed, since a forked child may hold it open.
  ::shutdown(dismissal_.first.get(), SHUT_RDWR);
  parent_.join();
}

}  // namespace kernelcast::detail
