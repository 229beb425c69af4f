#include "host.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "harness/kernels.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {

namespace fs = std::filesystem;

Host::Host()
    : environment{"KERNELCAST_LOG=warning", "KERNELCAST_BIN_DIR=" + (folder / "bin").string(),
                  "KERNELCAST_CACHE_DIR=" + cache.string(), "cache=" + cache.string()} {
  ::unsetenv("KERNELCAST_CACHE_SIZE");
  fs::create_directory(folder / "bin");
  rebuild_compiler();
}

Host::~Host() { release(); }

void Host::rebuild_compiler() {
  const std::string script =
      fmt::format(R"(#!/bin/bash
# Build {0}
until read -t 0 -u 3; do sleep 0.02; done
kill -0 $PPID && echo $$ $PPID >> '{1}/compilations'
while [ -e '{1}/hold' ]; do sleep 0.02; done
exec '{2}' "$@"
)",
                  ++builds_, folder.string(), find_program("kernelcast-compiler").string());
  replace_file(folder / "bin/kernelcast-compiler", bytes_of(script), 0700);
}

Process& Host::add_worker(const std::vector<std::string>& flags, const std::string& mounts) {
  const std::string name = "w" + std::to_string(++workers_started_);
  const Descriptor log(
      ::open((folder / "log").c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  Command command{find_program("kernelcast-worker"),
                  {"--cluster", cluster_.file(), "--name", name, "--slots", "1", "--parent",
                   std::to_string(::getpid())},
                  environment,
                  {{STDERR_FILENO, log.get()}}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  if (!mounts.empty()) {
    command.arguments.insert(command.arguments.begin(),
                             {::geteuid() == 0 ? "-m" : "-rm", "sh", "-ec",
                              mounts + R"(; exec "$0" "$@")", command.program});
    command.program = "unshare";
  }
  Process& started = workers_.emplace_back(command);
  const auto joined = [&] {
    return std::ranges::count(client.status().workers, name, &Status::Worker::name) == 1;
  };
  if (!eventually([&] { return joined() || started.poll(); }) || !joined()) {
    throw Error(
        fmt::format("a worker did not join: {}", text_of(read_file(folder / "log").span())));
  }
  return started;
}

Process& Host::worker(pid_t pid) {
  const auto found = std::ranges::find(workers_, pid, &Process::pid);
  if (found == workers_.end()) throw Error("no worker has that process ID");
  return *found;
}

void Host::stop_workers() {
  for (const Process& each : workers_) each.signal(SIGTERM);
  for (Process& each : workers_) each.wait();
  workers_.clear();
  if (!eventually([&] { return client.status().workers.empty(); })) throw Error("workers remain");
}

void Host::hold() const { std::ofstream(folder / "hold").flush(); }

void Host::release() const { fs::remove(folder / "hold"); }

std::vector<Host::Compilation> Host::compilations() const {
  std::vector<Compilation> all;
  std::ifstream lines(folder / "compilations");
  for (Compilation next; lines >> next.helper >> next.worker;) all.push_back(next);
  return all;
}

Kernel<long()> Host::define_answer(long answer, const KernelOptions& options) {
  return client.define<long()>(c_text(fmt::format("long answer(void) {{ return {}; }}", answer)),
                               options);
}

bool Host::become_ready(std::size_t workers, std::uint64_t kernels) const {
  const auto ready = [&](const Status::Worker& each) {
    return each.compilations + each.cache_loads >= kernels;
  };
  return eventually([&] {
    return static_cast<std::size_t>(std::ranges::count_if(client.status().workers, ready)) >=
           workers;
  });
}

std::vector<std::string> Host::warnings() const {
  std::vector<std::string> all;
  std::ifstream lines(folder / "log");
  for (std::string line; std::getline(lines, line);) all.push_back(line);
  return all;
}

std::vector<fs::path> Host::files(const std::string& ending) const {
  std::vector<fs::path> all;
  std::error_code missing;
  for (const auto& file : fs::directory_iterator(cache, missing)) {
    if (file.path().string().ends_with(ending)) all.push_back(file);
  }
  std::ranges::sort(all);
  return all;
}

Finished Host::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), "cache");
  return run({find_program("kernelcast"), std::move(arguments), environment});
}

}  // namespace kernelcast::testing
