// `kernelcast slurm`: starts, lists and stops workers that run as Slurm jobs.
#include <algorithm>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/slurm_keeper.hpp"
#include "cli/slurm_report.hpp"
#include "cli/text.hpp"
#include "support/log.hpp"
#include "support/process.hpp"
#include "support/programs.hpp"

namespace kernelcast::cli {
namespace slurm {
namespace {

constexpr std::uint32_t most_workers = 10'000;
/// A worker must stay for longer than the keeper takes to see that it has joined.
constexpr wire::Seconds least_idle_timeout{1};
/// Longer than a keeper waits for one of Slurm's commands.
constexpr std::chrono::seconds stop_patience{70};

void check_worker_options(const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    const std::string name = option.substr(0, option.find('='));
    if (name == "--name" || name == "--cluster" || name == "--idle-timeout") {
      throw ArgumentError(
          fmt::format("--worker-option can't be {}, which `kernelcast slurm` gives itself", name));
    }
  }
}

Plan plan_of(const SlurmRequest& request) {
  if (request.workers && request.max_workers) {
    throw ArgumentError("give --workers or --max-workers, not both");
  }
  if (request.idle_timeout && !request.max_workers) {
    throw ArgumentError("--idle-timeout needs --max-workers, since a fixed number of workers stay");
  }
  check_worker_options(request.worker_options);
  Plan plan{.workers = request.max_workers.value_or(request.workers.value_or(1)),
            .grows = request.max_workers.has_value(),
            .worker_program = absolute(find_program("kernelcast-worker")),
            .worker_options = request.worker_options,
            .sbatch = SbatchOptions(request.sbatch_options)};
  if (plan.workers == 0 || plan.workers > most_workers) {
    throw ArgumentError(
        fmt::format("the number of workers must be 1 to {}, not {}", most_workers, plan.workers));
  }
  if (request.idle_timeout) {
    plan.idle_timeout =
        wire::parse_timeout(*request.idle_timeout, "--idle-timeout", least_idle_timeout);
  }
  return plan;
}

void warn_of_pitfalls(const wire::ClusterFile& cluster, const Plan& plan) {
  const auto is_local = [](std::string_view address) {
    return address.starts_with("ipc://") || address.starts_with("tcp://127.") ||
           address.starts_with("tcp://[::1]") || address.starts_with("tcp://localhost:");
  };
  if (std::ranges::all_of(cluster.addresses, is_local)) {
    say("only the scheduler's own host can reach it; for other nodes, start it with "
        "--listen 0.0.0.0:0");
  }
  if (plan.sbatch.time_limit && plan.sbatch.warning >= plan.sbatch.time_limit) {
    say("--signal's warning is as long as the time limit, so each worker will retire at once");
  }
  if (plan.sbatch.signal_misses_worker) {
    say("a --signal without B: doesn't reach the worker; give one such as --signal=B:USR1@300");
  }
}

/// A descriptor that is inherited would keep a pipe's reader waiting, or another's lock held.
void close_all_but(std::initializer_list<int> kept) {
  std::vector<int> open;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    open.push_back(std::stoi(entry.path().filename().string()));
  }
  for (const int fd : open) {
    if (fd > STDERR_FILENO && std::ranges::count(kept, fd) == 0) ::close(fd);
  }
}

Exit keep(Keeper& keeper, const std::function<void()>& on_ready) {
  log::start("slurm", log::Level::info);
  return keeper.keep(on_ready) ? Exit::done : Exit::failed;
}

/// Returns in both processes: here once the keeper is ready, and in the keeper when it has ended.
Exit keep_detached(Keeper& keeper, const Descriptor& lock, const Descriptor& log,
                   const std::function<void(pid_t)>& announce) {
  auto [listening, telling] = socket_pair(SOCK_STREAM);
  const pid_t child = ::fork();
  if (child < 0) throw_errno("can't start the keeper; `kernelcast slurm stop` cancels its jobs");
  if (child > 0) {
    telling.reset();
    if (read_all(listening.get(), "the keeper").span().empty()) {
      throw ClusterError("the keeper ended at its start; `kernelcast slurm list` says why");
    }
    announce(child);
    return Exit::done;
  }
  ::setsid();
  listening.reset();
  if (::ftruncate(log.get(), 0) != 0) log::debug("the last keeper's log stays");
  ::dup2(Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)).get(), STDIN_FILENO);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) ::dup2(log.get(), stream);
  close_all_but({lock.get(), log.get(), telling.get()});
  return keep(keeper, [&telling] {
    ::send(telling.get(), "", 1, MSG_NOSIGNAL);
    telling.reset();
  });
}

Descriptor open_keeper_log(const Folder& folder) {
  Descriptor log(
      ::open(folder.keeper_log().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log) throw_errno(fmt::format("can't write {}", folder.keeper_log().string()));
  return log;
}

void announce(const Keeper& keeper, const std::vector<JobId>& ids, pid_t pid, bool json) {
  if (json) {
    return print(fmt::format("{{\"submitted\": [{}], \"pid\": {}}}\n", fmt::join(ids, ", "), pid));
  }
  if (!ids.empty())
    say(fmt::format("submitted {}: {}", counted(ids.size(), "job"), fmt::join(ids, " ")));
  say(fmt::format("process {} keeps {} until `kernelcast slurm stop`; see `kernelcast slurm list`",
                  pid, aim_of(keeper.record())));
}

Exit start(const Request& request) {
  const Plan plan = plan_of(request.slurm);
  const Folder folder(required_cluster_file(request));
  const wire::ClusterFile cluster = wire::read_cluster_file(folder.cluster_file());
  const Descriptor lock = folder.lock();
  if (!lock) {
    throw ArgumentError(
        "this cluster's Slurm jobs have a keeper already; `kernelcast slurm list` shows it, and "
        "`kernelcast slurm stop` ends it");
  }
  folder.withdraw_stop();
  const Descriptor log = request.slurm.foreground ? Descriptor() : open_keeper_log(folder);
  Keeper keeper(folder, plan);
  const std::vector<JobId> ids = keeper.begin();
  warn_of_pitfalls(cluster, plan);
  const auto tell = [&](pid_t pid) { announce(keeper, ids, pid, request.json); };
  if (request.slurm.foreground) return keep(keeper, [&] { tell(::getpid()); });
  return keep_detached(keeper, lock, log, tell);
}

/// The folder outlasts the cluster file, but a mistyped name must not pass for a cluster without
/// jobs.
Folder existing_folder(const Request& request) {
  Folder folder(required_cluster_file(request));
  if (std::error_code error; !exists(folder.path(), error)) {
    wire::read_cluster_file(folder.cluster_file());
  }
  return folder;
}

Exit stop(const Request& request) {
  const Folder folder = existing_folder(request);
  Descriptor lock;
  for (const Time due = Clock::now() + stop_patience;
       !(lock = folder.lock()) && Clock::now() < due;) {
    folder.request_stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  const std::vector<JobId> ids = cancel_jobs_of(folder.script(), Which::all);
  if (request.json) {
    print(fmt::format("{{\"cancelled\": [{}]}}\n", fmt::join(ids, ", ")));
  } else {
    say(fmt::format("cancelled {}", counted(ids.size(), "job")));
  }
  if (!lock) {
    say("the keeper doesn't answer, and will end when it does; `kernelcast slurm list` names it");
    return Exit::failed;
  }
  if (auto record = folder.read(); record && record->state == "running") {
    record->state = "stopped";
    record->message = "its process was gone, and `kernelcast slurm stop` cancelled its jobs";
    folder.write(*record);
  }
  return Exit::done;
}

}  // namespace
}  // namespace slurm

Exit slurm_command(const Request& request) {
  slurm::clean_environment();
  if (request.action == "start") return slurm::start(request);
  if (request.action == "stop") return slurm::stop(request);
  print(slurm::list_report(slurm::existing_folder(request), request.json));
  return Exit::done;
}

}  // namespace kernelcast::cli
