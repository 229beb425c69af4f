// An error as a value, which can be stored and sent, and thrown later as its exception.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include <kernelcast/error.hpp>

namespace kernelcast {

/// One for each subclass of Error. The numbers travel, so they never change.
enum class FailureKind : std::uint8_t {
  compile = 0,
  argument = 1,
  kernel = 2,
  crashed = 3,
  timeout = 4,
  cancelled = 5,
  cluster = 6,
  limit = 7,
};

struct Failure {
  FailureKind kind = FailureKind::cluster;
  std::string message;
  /// The number of a text among the kernel's labels, such as a failed assertion's. Only a client
  /// has the labels, so it is the one to add the text to the message.
  std::optional<std::uint32_t> label;
  /// Of what a Python kernel raised: the nearest built-in exception type, such as "ValueError".
  std::string raised;

  auto fields() { return std::tie(kind, message, label, raised); }
  bool operator==(const Failure&) const = default;
};

/// Throws the subclass of Error that `failure.kind` stands for.
[[noreturn]] void throw_failure(const Failure& failure,
                                std::optional<std::int64_t> row = std::nullopt);

/// `error` as a value; `otherwise` is the kind of an exception that is no subclass of Error.
Failure failure_of(const std::exception& error, FailureKind otherwise);

/// The name of the exception class, such as "KernelCrashed".
std::string_view name_of(FailureKind kind);

/// Throws an Error that ends with the text for the current `errno`.
[[noreturn]] void throw_errno(std::string_view what);

}  // namespace kernelcast
