#include "support/failure.hpp"

#include <array>
#include <cerrno>
#include <system_error>

#include <fmt/core.h>

#include "support/raised.hpp"

namespace kernelcast {
namespace {

struct ErrorClass {
  std::string_view name;
  bool (*matches)(const std::exception&);
  void (*raise)(const std::string&, std::optional<std::int64_t>);
};

template <class E>
constexpr ErrorClass error_class(std::string_view name) {
  return {
      name, [](const std::exception& error) { return dynamic_cast<const E*>(&error) != nullptr; },
      [](const std::string& message, std::optional<std::int64_t> row) { throw E(message, row); }};
}

// In the order of FailureKind.
constexpr std::array error_classes{
    error_class<CompileError>("CompileError"), error_class<ArgumentError>("ArgumentError"),
    error_class<KernelError>("KernelError"),   error_class<KernelCrashed>("KernelCrashed"),
    error_class<TaskTimeout>("TaskTimeout"),   error_class<Cancelled>("Cancelled"),
    error_class<ClusterError>("ClusterError"), error_class<LimitError>("LimitError"),
};

}  // namespace

void throw_failure(const Failure& failure, std::optional<std::int64_t> row) {
  if (!failure.raised.empty()) throw Raised(failure.message, failure.raised, row);
  const auto index = static_cast<std::size_t>(failure.kind);
  if (index < error_classes.size()) error_classes[index].raise(failure.message, row);
  throw Error(failure.message, row);
}

Failure failure_of(const std::exception& error, FailureKind otherwise) {
  if (const auto* raised = dynamic_cast<const Raised*>(&error)) {
    return {.kind = FailureKind::kernel, .message = error.what(), .raised = raised->builtin()};
  }
  for (std::size_t index = 0; index < error_classes.size(); ++index) {
    if (error_classes[index].matches(error)) return {static_cast<FailureKind>(index), error.what()};
  }
  return {otherwise, error.what()};
}

std::string_view name_of(FailureKind kind) {
  const auto index = static_cast<std::size_t>(kind);
  return index < error_classes.size() ? error_classes[index].name : "Error";
}

void throw_errno(std::string_view what) {
  const int code = errno;
  throw Error(fmt::format("{}: {}", what, std::generic_category().message(code)));
}

}  // namespace kernelcast
