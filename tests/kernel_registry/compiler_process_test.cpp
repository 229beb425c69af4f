// The life of the helper's process: kept warm, replaced, interrupted, and never left behind.
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <future>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "defining.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/files.hpp"
#include "support/programs.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

constexpr const char* small = "int f(int x) { return x; }";

std::filesystem::path folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

/// The one child of `parent`, or 0.
pid_t helper_of(pid_t parent = ::getpid()) {
  std::vector<pid_t> children;
  for (const auto& thread : std::filesystem::directory_iterator(folder_of(parent) / "task")) {
    std::ifstream list(thread.path() / "children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  REQUIRE(children.size() <= 1);
  return children.empty() ? 0 : children[0];
}

void kill_helper() {
  const pid_t helper = helper_of();
  REQUIRE(helper != 0);
  ::kill(helper, SIGKILL);
}

/// Whether every thread of the process has ended, reaped or not.
bool has_ended(pid_t process) {
  std::ifstream status(folder_of(process) / "status");
  bool zombie = false;
  for (std::string line; std::getline(status, line);) {
    zombie = zombie || line.starts_with("State:\tZ");
    if (line.starts_with("Threads:")) return zombie && line.ends_with("\t1");
  }
  return true;
}

/// A source whose compilation never ends, since it includes a pipe.
class EndlessSource {
 public:
  EndlessSource() { REQUIRE(::mkfifo(pipe_.c_str(), 0600) == 0); }

  [[nodiscard]] std::string code() const { return "#include \"" + pipe_.string() + "\"\n"; }

  void wait_until_read() {
    REQUIRE(eventually([&] {
      writer_.reset(::open(pipe_.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
      return static_cast<bool>(writer_);
    }));
  }

 private:
  TemporaryFolder folder_;
  std::filesystem::path pipe_ = folder_.path() / "pipe.h";
  Descriptor writer_;
};

TEST_CASE("One helper serves many calls and ends with its client") {
  {
    Defining defining;
    CHECK(helper_of() == 0);
    const auto kernel = defining.c(small);
    const pid_t helper = helper_of();
    CHECK_THROWS_AS(defining.c("int f("), CompileError);
    defining.compiler.build(kernel.packed.body, "");
    CHECK(helper_of() == helper);
  }
  CHECK(helper_of() == 0);
}

TEST_CASE_METHOD(Defining, "A helper is apart from its owner's terminal and output and folder") {
  c(small);
  const pid_t helper = helper_of();
  CHECK(::getsid(helper) == helper);
  for (const char* stream : {"fd/1", "fd/2"}) {
    CHECK_THAT(std::filesystem::read_symlink(folder_of(helper) / stream), Contains("memfd:"));
  }
  CHECK(
      eventually([&] { return std::filesystem::read_symlink(folder_of(helper) / "cwd") == "/"; }));
}

TEST_CASE_METHOD(Defining, "A helper is replaced before it can grow without bound") {
  const auto id = c("void f() {}").id;
  const pid_t first = helper_of();
  for (int call = 0; call < 1000 && helper_of() == first; ++call) {
    error_from([&] { compiler.build({}, ""); });
  }
  CHECK(has_ended(first));
  CHECK(c("void f() {}").id == id);
}

TEST_CASE_METHOD(Defining, "A crash or a fatal error in LLVM is a CompileError that would recur") {
  const auto [pragma, message] = GENERATE(table<std::string, std::string>(
      {{"crash", "the compiler crashed on this kernel with SIG"},
       {"llvm_fatal_error", "can't compile this kernel: #pragma clang __debug llvm_fatal_error"}}));
  try {
    c("#pragma clang __debug " + pragma);
    FAIL("nothing was thrown");
  } catch (const CompileError& error) {
    CHECK_THAT(error.what(), Contains(message));
    CHECK(dynamic_cast<const CompilerInterrupted*>(&error) == nullptr);
  }
  CHECK(c(small).name == "f");
}

TEST_CASE_METHOD(Defining, "A helper that is killed interrupts only the call under way") {
  EndlessSource source;
  auto call = std::async(std::launch::async, [&] { c(source.code()); });
  source.wait_until_read();
  kill_helper();
  CHECK_THAT(error_from<CompilerInterrupted>([&] { call.get(); }), Contains("SIGKILL"));
  CHECK(c(small).name == "f");

  const pid_t idle = helper_of();
  kill_helper();
  REQUIRE(eventually([&] { return has_ended(idle); }));
  CHECK(c(small).name == "f");
}

TEST_CASE_METHOD(Defining, "Interrupting a compiler ends the call under way and every later one") {
  EndlessSource source;
  auto call = std::async(std::launch::async, [&] { c(source.code()); });
  source.wait_until_read();
  compiler.interrupt();
  CHECK_THROWS_AS(call.get(), CompilerInterrupted);
  CHECK_THROWS_AS(c(small), CompilerInterrupted);
  CHECK(helper_of() == 0);
}

TEST_CASE("A helper ends in mid-compile when its owner is killed") {
  EndlessSource source;
  const pid_t owner = ::fork();
  REQUIRE(owner >= 0);
  if (owner == 0) {
    error_from<std::exception>([&] { Defining().c(source.code()); });
    std::_Exit(1);
  }
  source.wait_until_read();
  const pid_t helper = helper_of(owner);
  CHECK(!has_ended(helper));
  ::kill(owner, SIGKILL);
  ::waitpid(owner, nullptr, 0);
  CHECK(eventually([&] { return has_ended(helper); }));
}

TEST_CASE_METHOD(Defining, "Threads take turns at a helper that outlives the one that started it") {
  std::vector<std::future<std::string>> names;
  names.reserve(8);
  for (int index = 0; index < 8; ++index) {
    names.push_back(std::async(std::launch::async, [this, index] {
      return c("void f" + std::to_string(index) + "() {}").name;
    }));
  }
  for (int index = 0; index < 8; ++index) CHECK(names[index].get() == "f" + std::to_string(index));
  const pid_t helper = helper_of();
  c(small);
  CHECK(helper_of() == helper);
}

TEST_CASE("The helper says what it is when it is run by hand") {
  const auto program = find_program("kernelcast-compiler");
  const auto bare = run({.program = program});
  CHECK(bare.status.code == 2);
  CHECK_THAT(bare.err, Contains("kernelcast compile"));
  CHECK_THAT(run({.program = program, .arguments = {"--version"}}).out, Contains("LLVM 22"));
}

}  // namespace
}  // namespace kernelcast::testing
