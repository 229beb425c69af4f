// A folder of a user's files, and the real `kernelcast` program to run on them.
#pragma once

#include <string>
#include <vector>

#include "harness/programs.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {

class Desk {
  // First, since the files below are written into it.
  TemporaryFolder folder_;

 public:
  [[nodiscard]] std::string path(const std::string& name) const { return folder_.path() / name; }

  std::string write(const std::string& name, std::string_view content) const {
    return write_file(path(name), content);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    return std::string(text_of(read_file(path(name)).span()));
  }

  /// With a cache of its own, and no cluster but `cluster_file`.
  [[nodiscard]] Command command(std::vector<std::string> arguments) const {
    return {find_program("kernelcast"),
            std::move(arguments),
            {"KERNELCAST_CLUSTER=" + cluster_file, "KERNELCAST_CACHE_DIR=" + path("cache")}};
  }

  [[nodiscard]] Finished kernelcast(std::vector<std::string> arguments) const {
    return run(command(std::move(arguments)));
  }

  /// What it prints if it succeeds, and otherwise its status and its messages.
  [[nodiscard]] std::string output(std::vector<std::string> arguments) const {
    const Finished finished = kernelcast(std::move(arguments));
    return finished.status.ok() ? finished.out : finished.status.describe() + ": " + finished.err;
  }

  std::string cluster_file;
  const std::string add = write("add.c", "double add(double x, double y) { return x + y; }");
  const std::string sum = write("sum.c", R"(
    double sum(const double *x, long n) { return n == 0 ? 0 : x[0] + sum(x + 1, n - 1); })");
};

}  // namespace kernelcast::testing
