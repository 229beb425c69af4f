#include "harness/programs.hpp"

#include <algorithm>
#include <csignal>

#include <unistd.h>

#include "harness/waiting.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {
namespace {

std::string content_of(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  return std::string(text_of(read_all(file.get(), "a program's output").span()));
}

/// Ends with the test even if that is killed, and keeps quiet unless something is wrong.
Command server(std::string_view program, std::vector<std::string> arguments,
               std::vector<std::string> environment, const Launcher& launcher) {
  arguments.insert(arguments.end(), {"--parent", std::to_string(::getpid())});
  environment.insert(environment.begin(), "KERNELCAST_LOG=warning");
  arguments.insert(arguments.begin(), find_program(program));
  arguments.insert(arguments.begin(), launcher.begin(), launcher.end());
  return {arguments.front(), {arguments.begin() + 1, arguments.end()}, std::move(environment)};
}

}  // namespace

Finished run(Command command) {
  const Descriptor out = memory_file("out");
  const Descriptor err = memory_file("err");
  command.descriptors.emplace_back(STDOUT_FILENO, out.get());
  command.descriptors.emplace_back(STDERR_FILENO, err.get());
  const ExitStatus status = Process(command).wait();
  return {status, content_of(out), content_of(err)};
}

std::filesystem::path write_file(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  replace_file(path, bytes_of(content));
  return path;
}

Cluster::Cluster(Transport transport, std::vector<std::string> environment,
                 std::vector<std::string> flags, Launcher launcher)
    : environment_(std::move(environment)),
      flags_(std::move(flags)),
      launcher_(std::move(launcher)) {
  flags_.insert(flags_.end(), {"--state-dir", file().parent_path()});
  if (transport == Transport::tcp && std::ranges::find(flags_, "--listen") == flags_.end()) {
    flags_.insert(flags_.end(), {"--listen", "127.0.0.1:0"});
  }
  restart_scheduler();
}

void Cluster::restart_scheduler() {
  scheduler_.reset();
  std::filesystem::remove(file());
  scheduler_.emplace(server("kernelcast-scheduler", flags_, environment_, launcher_));
  eventually([&] { return std::filesystem::exists(file()) || scheduler().poll(); });
  if (!std::filesystem::exists(file())) throw Error("the scheduler did not start");
}

Cluster::~Cluster() {
  const auto stop = [](Process& process) {
    process.signal(SIGTERM);
    process.signal(SIGCONT);
    process.wait_for(std::chrono::seconds(5));
  };
  std::ranges::for_each(workers_, stop);
  if (scheduler_) stop(*scheduler_);
}

Process& Cluster::add_worker(const std::string& name, int slots, std::vector<std::string> more,
                             const std::vector<std::string>& environment,
                             const Launcher& launcher) {
  const auto unless_given = [&](const std::string& flag, const std::string& value) {
    if (std::ranges::find(more, flag) == more.end()) more.insert(more.end(), {flag, value});
  };
  unless_given("--cache-dir", folder() / "cache" / name);
  unless_given("--cluster", file());
  more.insert(more.end(), {"--name", name, "--slots", std::to_string(slots)});
  return workers_.emplace_back(server("kernelcast-worker", std::move(more), environment, launcher));
}

}  // namespace kernelcast::testing
