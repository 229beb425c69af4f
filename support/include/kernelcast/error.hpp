// The exceptions that Kernelcast throws.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

namespace kernelcast {

/// The base of every exception here.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::optional<std::int64_t> row = std::nullopt)
      : std::runtime_error(message), row_(row) {}

  /// The row of a `map` that failed, counted from 0. Empty for any other error.
  [[nodiscard]] std::optional<std::int64_t> row() const noexcept { return row_; }

 private:
  std::optional<std::int64_t> row_;
};

/// The source or its options don't make a kernel, or no worker could compile it.
class CompileError : public Error {
 public:
  using Error::Error;
};

/// An argument, a file or a name given by the caller is wrong. Nothing was run.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The kernel threw an exception.
class KernelError : public Error {
 public:
  using Error::Error;
};

/// The kernel ended its process, by a signal or by exiting.
class KernelCrashed : public Error {
 public:
  using Error::Error;
};

/// The task ran for longer than its `timeout`, and was stopped.
class TaskTimeout : public Error {
 public:
  using Error::Error;
};

/// The task was cancelled, or its client was closed, before it finished.
class Cancelled : public Error {
 public:
  using Error::Error;
};

/// The cluster can't be started or reached, or went away.
class ClusterError : public Error {
 public:
  using Error::Error;
};

/// Something is too large ever to fit; waiting would not help.
class LimitError : public Error {
 public:
  using Error::Error;
};

}  // namespace kernelcast
