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
               std::vector<std::string> environment) {
  arguments.insert(arguments.end(), {"--parent", std::to_string(::getpid())});
  environment.insert(environment.begin(), "KERNELCAST_LOG=warning");
  return {find_program(program), std::move(arguments), std::move(environment)};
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

Cluster::Cluster(Transport transport, std::vector<std::string> environment)
    : transport_(transport), environment_(std::move(environment)) {
  restart_scheduler();
}

void Cluster::restart_scheduler() {
  scheduler_.reset();
  std::filesystem::remove(file());
  std::vector<std::string> arguments{"--state-dir", file().parent_path()};
  if (transport_ == Transport::tcp) arguments.insert(arguments.end(), {"--listen", "127.0.0.1:0"});
  scheduler_.emplace(server("kernelcast-scheduler", arguments, environment_));
  eventually([&] { return std::filesystem::exists(file()) || scheduler().poll(); });
  if (!std::filesystem::exists(file())) throw Error("the scheduler did not start");
}

Cluster::~Cluster() {
  const auto stop = [](Process& process) {
    process.signal(SIGTERM);
    process.wait_for(std::chrono::seconds(5));
  };
  std::ranges::for_each(workers_, stop);
  if (scheduler_) stop(*scheduler_);
}

Process& Cluster::add_worker(const std::string& name, int slots, std::vector<std::string> more,
                             const std::vector<std::string>& environment) {
  const auto unless_given = [&](const std::string& flag, const std::string& value) {
    if (std::ranges::find(more, flag) == more.end()) more.insert(more.end(), {flag, value});
  };
  unless_given("--cache-dir", folder() / "cache" / name);
  unless_given("--cluster", file());
  more.insert(more.end(), {"--name", name, "--slots", std::to_string(slots)});
  return workers_.emplace_back(server("kernelcast-worker", std::move(more), environment));
}

}  // namespace kernelcast::testing
