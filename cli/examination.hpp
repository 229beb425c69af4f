// Runs one of `kernelcast doctor`'s checks in a process of its own, where it can hang or crash.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace kernelcast::cli {

enum class Verdict : std::uint8_t { ok, skipped, warning, failed };

struct Finding {
  std::string check;
  Verdict verdict = Verdict::ok;
  std::string detail;
  std::string remedy;
};

/// What a check has of its surroundings.
class Examination {
 public:
  struct Plan {
    /// An exception, a crash or a hang is a failure under this name, with this remedy.
    std::string check;
    std::string remedy;
    std::chrono::seconds limit;
    std::function<void(const Examination&)> work;
  };

  /// Returns within the plan's limit. This process must have one thread, since it forks.
  static std::vector<Finding> run(const Plan& plan);

  /// It counts even if the check never ends.
  void report(const Finding& finding) const;
  /// The end of what the check and the programs that it started have printed.
  [[nodiscard]] std::string printed() const;

 private:
  [[noreturn]] void work_as_child(const Plan& plan, pid_t parent) const;
  [[nodiscard]] std::vector<Finding> findings() const;

  Descriptor findings_ = memory_file("findings");
  Descriptor output_ = memory_file("output");
};

/// The last few lines of a file, without moving its position.
std::string last_words_in(const Descriptor& file);

}  // namespace kernelcast::cli
