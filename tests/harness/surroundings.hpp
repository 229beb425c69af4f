// Changes to this process's log, environment and limits, which last for one scope.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

#include <sys/resource.h>
#include <unistd.h>

#include "support/files.hpp"

namespace kernelcast::testing {

/// What is logged while it lives.
class Warnings {
 public:
  Warnings() { ::dup2(file_.get(), STDERR_FILENO); }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { ::dup2(original_.get(), STDERR_FILENO); }

  [[nodiscard]] std::string text() const {
    return std::string(text_of(read_file("/proc/self/fd/" + std::to_string(file_.get())).span()));
  }
  [[nodiscard]] std::ptrdiff_t count() const { return std::ranges::count(text(), '\n'); }

 private:
  Descriptor original_{::dup(STDERR_FILENO)};
  Descriptor file_ = memory_file("warnings");
};

/// Sets or unsets a variable of the environment while it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    value != nullptr ? ::setenv(name, value, 1) : ::unsetenv(name);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Lowers a soft limit, such as RLIMIT_NOFILE, while it lives.
class Limit {
 public:
  Limit(int resource, rlim_t most) : resource_(resource) {
    ::getrlimit(resource, &before_);
    const rlimit lowered{most, before_.rlim_max};
    ::setrlimit(resource, &lowered);
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  ~Limit() { ::setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

}  // namespace kernelcast::testing
