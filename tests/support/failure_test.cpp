// Errors as values, and back.
#include "support/failure.hpp"

#include <cerrno>

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

template <class E>
void check_round_trip(FailureKind kind, std::string_view name) {
  const Failure failure = failure_of(E("why"), FailureKind::cancelled);
  CHECK(failure == Failure{kind, "why"});
  CHECK(name_of(kind) == name);
  CHECK_THROWS_MATCHES(throw_failure(failure), E, Catch::Message("why"));
}

std::optional<std::int64_t> row_thrown(std::optional<std::int64_t> row) {
  try {
    throw_failure({FailureKind::kernel, "why"}, row);
  } catch (const KernelError& error) {
    return error.row();
  }
}

}  // namespace

TEST_CASE("Each class of error becomes a failure and is thrown again as itself") {
  check_round_trip<CompileError>(FailureKind::compile, "CompileError");
  check_round_trip<ArgumentError>(FailureKind::argument, "ArgumentError");
  check_round_trip<KernelError>(FailureKind::kernel, "KernelError");
  check_round_trip<KernelCrashed>(FailureKind::crashed, "KernelCrashed");
  check_round_trip<TaskTimeout>(FailureKind::timeout, "TaskTimeout");
  check_round_trip<Cancelled>(FailureKind::cancelled, "Cancelled");
  check_round_trip<ClusterError>(FailureKind::cluster, "ClusterError");
  check_round_trip<LimitError>(FailureKind::limit, "LimitError");
}

TEST_CASE("Any other exception gets the kind that the caller chose") {
  CHECK(failure_of(std::logic_error("odd"), FailureKind::limit) ==
        Failure{FailureKind::limit, "odd"});
  CHECK(failure_of(Error("plain"), FailureKind::compile).kind == FailureKind::compile);
}

TEST_CASE("A kind from a newer release is thrown as a plain error with its message") {
  const auto unknown = static_cast<FailureKind>(200);
  CHECK_THROWS_MATCHES(throw_failure({unknown, "new"}), Error, Catch::Message("new"));
  CHECK(name_of(unknown) == "Error");
}

TEST_CASE("A thrown failure has a row only if it was given one") {
  CHECK(row_thrown(12) == 12);
  CHECK_FALSE(row_thrown(std::nullopt));
}

TEST_CASE("A system error ends with the text for errno") {
  const auto fail = [] {
    errno = ENOSPC;
    throw_errno("can't write x");
  };
  CHECK_THROWS_WITH(fail(), "can't write x: No space left on device");
}

}  // namespace kernelcast
