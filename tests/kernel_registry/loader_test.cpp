// Loading compiled kernels into this process.
#include <csignal>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "called_kernel.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "support/process.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

Descriptor code_for(const std::string& source, Language language = Language::c) {
  return native_code_of(CompilerClient().define(Source::text(source, language), {}));
}

/// Of a kernel that takes nothing.
int answer_of(const LoadedKernel& kernel) {
  Buffer results;
  REQUIRE_FALSE(Caller(kernel, 100).call({}, results).failure);
  return ByteReader(results.span()).get<int>();
}

/// How a forked copy of this process ends after `work`, quietly.
template <class Work>
ExitStatus in_child(Work work) {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    std::signal(SIGABRT, SIG_DFL);
    ::close(STDERR_FILENO);
    try {
      ::_exit(work());
    } catch (...) {
      ::_exit(EXIT_FAILURE);
    }
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)} : ExitStatus{WEXITSTATUS(status), 0};
}

}  // namespace

TEST_CASE("A reused descriptor number never brings back an earlier kernel") {
  for (int answer = 0; answer < 3; ++answer) {
    const Descriptor code = code_for("int answer(void) { return " + std::to_string(answer) + "; }");
    Descriptor renumbered(::fcntl(code.get(), F_DUPFD_CLOEXEC, 200));
    REQUIRE(renumbered.get() == 200);
    const LoadedKernel kernel(std::move(renumbered));
    CHECK(answer_of(kernel) == answer);
  }
}

TEST_CASE("Kernels whose helpers and globals share names run side by side") {
  const auto counter = [](const std::string& step) {
    return Source::text(R"(
      int total;
      template <class T> __attribute__((noinline)) T step() { static T calls; return ++calls * )" +
                            step + R"(; }
      int count() { return total += step<int>(); })",
                        Language::cpp);
  };
  CalledKernel ones(counter("1"), {.entry = "count"}, 100);
  CalledKernel tens(counter("10"), {.entry = "count"}, 100);
  for (const int total : {1, 3, 6}) {
    CHECK(as<int>(ones.call_once({}).at(0)) == total);
    CHECK(as<int>(tens.call_once({}).at(0)) == 10 * total);
  }
}

TEST_CASE("One kernel loaded from two files has two sets of globals") {
  const std::string source = "static int calls; int count(void) { return ++calls; }";
  const LoadedKernel first(code_for(source));
  const LoadedKernel second(code_for(source));
  CHECK(answer_of(first) == 1);
  CHECK(answer_of(first) == 2);
  CHECK(answer_of(second) == 1);
}

TEST_CASE("A loaded kernel carries its signature without labels") {
  const LoadedKernel kernel(code_for("double half(int x) { return x / 2.0; }"));
  CHECK(describe(kernel.signature()) == "(arg0: int32) -> float64");
}

TEST_CASE("A file that is no shared object is refused with the reason") {
  Descriptor file = memory_file("test");
  write_all(file.get(), bytes_of(std::string(1000, 'x')), "a test's file");
  CHECK_THROWS_MATCHES(LoadedKernel(std::move(file)), CompileError,
                       Catch::Message("can't load the compiled kernel: invalid ELF header"));
  CHECK_THROWS_AS(LoadedKernel(Descriptor()), CompileError);
}

TEST_CASE("A failing assertion tells the hook its text") {
  const Definition definition = CompilerClient().define(Source::text(R"(
    #include <assert.h>
    static volatile int n = 5;
    int check(void) { assert(n > 0); assert(n < 3); return n; })",
                                                                     Language::c),
                                                        {});
  const LoadedKernel kernel(native_code_of(definition),
                            [](std::uint32_t label) { ::_exit(100 + static_cast<int>(label)); });
  const ExitStatus status = in_child([&] { return answer_of(kernel); });
  REQUIRE(status.code >= 100);
  CHECK_THAT(definition.texts.at(static_cast<std::size_t>(status.code - 100)), Contains("n < 3"));
}

TEST_CASE("A static constructor that throws ends the process rather than leave the loader locked") {
  Descriptor code = code_for(R"(
    static struct Table { Table() { throw 1; } } table;
    int answer() { return 0; })",
                             Language::cpp);
  const ExitStatus status = in_child([&] { return answer_of(LoadedKernel(std::move(code))); });
  CHECK(status.signal == SIGABRT);
}

}  // namespace kernelcast::testing
