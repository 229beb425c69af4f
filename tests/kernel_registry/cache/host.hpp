// A host with one cache, whose real workers compile through a script that logs and can hold them.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include <kernelcast/kernelcast.hpp>

#include "harness/programs.hpp"

namespace kernelcast::testing {

class Host {
  // First, since all the rest lives in its folder.
  Cluster cluster_;

 public:
  /// A compile helper that has been asked for something, as the script saw it.
  struct Compilation {
    pid_t helper = 0;
    pid_t worker = 0;
  };

  Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  /// `mounts` are shell commands to run first in a mount namespace of the worker's own, in which
  /// $cache is the cache. Returns once the worker has joined.
  Process& add_worker(const std::vector<std::string>& flags = {}, const std::string& mounts = {});
  Process& worker(pid_t pid);
  /// Stops them as a user would, and waits until the scheduler knows.
  void stop_workers();

  /// Makes the script another program, as a new build of the helper would be.
  void rebuild_compiler();
  /// Compilations that begin from now on don't end until `release`.
  void hold() const;
  void release() const;
  /// The first of each helper. A new worker has a new helper.
  [[nodiscard]] std::vector<Compilation> compilations() const;

  Kernel<long()> define_answer(long answer, const KernelOptions& options = {});
  /// Whether that many workers come to have `kernels` kernels ready.
  [[nodiscard]] bool become_ready(std::size_t workers, std::uint64_t kernels) const;

  /// The lines that all workers have logged so far.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// The cache's files with this ending, in order of their names.
  [[nodiscard]] std::vector<std::filesystem::path> files(const std::string& ending) const;
  /// Runs `kernelcast cache`.
  [[nodiscard]] Finished command(std::vector<std::string> arguments) const;

  const std::filesystem::path folder = cluster_.folder();
  const std::filesystem::path cache = folder / "cache";
  /// For workers and commands.
  std::vector<std::string> environment;
  Client client = Client::connect(cluster_.file());

 private:
  std::deque<Process> workers_;
  int workers_started_ = 0;
  int builds_ = 0;
};

}  // namespace kernelcast::testing
