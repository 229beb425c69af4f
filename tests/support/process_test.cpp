// Child processes: what they are given, how they end, and that they end.
#include "support/process.hpp"

#include <csignal>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/programs.hpp"

namespace kernelcast {
namespace {

using Catch::Contains;
using testing::run;

Command shell(std::string script) { return {"/bin/sh", {"-c", std::move(script)}}; }

Command sleeper() { return {"sleep", {"120"}}; }

Descriptor file_holding(std::string_view text) {
  Descriptor file = memory_file("test");
  write_all(file.get(), bytes_of(text), "a test's file");
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

}  // namespace

TEST_CASE("A child's end is told as an exit status or a named signal") {
  CHECK(Process(shell("exit 0")).wait().ok());
  const ExitStatus exited = Process(shell("exit 3")).wait();
  CHECK_FALSE(exited.ok());
  CHECK(exited.describe() == "exit status 3");
  const ExitStatus killed = Process(shell("kill -TERM $$")).wait();
  CHECK_FALSE(killed.ok());
  CHECK(killed.describe() == "SIGTERM (terminated)");
  CHECK(ExitStatus{0, SIGSEGV}.describe() == "SIGSEGV (segmentation fault)");
}

TEST_CASE("A program that can't be started is named") {
  CHECK_THROWS_WITH(Process({"/absent/program"}),
                    Contains("/absent/program") && Contains("No such file"));
}

TEST_CASE("A child gets its arguments as given and an environment with additions") {
  ::setenv("KERNELCAST_TEST_KEPT", "kept", 1);
  ::setenv("KERNELCAST_TEST", "old", 1);
  Command command = shell(R"(echo "$0|$KERNELCAST_TEST|$KERNELCAST_TEST_KEPT")");
  command.arguments.emplace_back("two  words *");
  command.environment = {"KERNELCAST_TEST=new"};
  CHECK(run(command).out == "two  words *|new|kept\n");
}

TEST_CASE("A child reads nothing unless it is given an input") {
  CHECK(run({"cat"}).out.empty());
  const Descriptor input = file_holding("given");
  CHECK(run({"cat", {}, {}, {{STDIN_FILENO, input.get()}}}).out == "given");
}

TEST_CASE("A child gets the descriptors named for it even when they swap places") {
  const Descriptor first = file_holding("first ");
  const Descriptor second = file_holding("second ");
  const auto path = [](const Descriptor& file) { return "/dev/fd/" + std::to_string(file.get()); };
  Command command{"cat", {path(first), path(second)}};
  command.descriptors = {{first.get(), second.get()}, {second.get(), first.get()}};
  CHECK(run(command).out == "second first ");
}

TEST_CASE("A child inherits no descriptor beyond those named for it") {
  const Descriptor file = file_holding("");
  const Descriptor above(::fcntl(file.get(), F_DUPFD, 60));
  Command command{"ls", {"/proc/self/fd"}};
  command.descriptors = {{50, file.get()}};
  const std::string listing = run(command).out;
  CHECK_THAT(listing, Contains("50\n"));
  CHECK_THAT(listing, !Contains(std::to_string(above.get())));
}

TEST_CASE("A child starts with the signals that its parent ignores restored") {
  const auto previous = std::signal(SIGTERM, SIG_IGN);
  Process child(sleeper());
  std::signal(SIGTERM, previous);
  child.signal(SIGTERM);
  CHECK(child.wait().signal == SIGTERM);
}

TEST_CASE("A running child is reported as running until it is signalled") {
  Process child(sleeper());
  CHECK_FALSE(child.poll());
  CHECK_FALSE(child.wait_for(std::chrono::milliseconds(5)));
  child.signal(SIGKILL);
  const auto status = child.wait_for(std::chrono::seconds(60));
  REQUIRE(status);
  CHECK(status->signal == SIGKILL);
  CHECK(child.wait().signal == SIGKILL);
}

TEST_CASE("A child is killed and reaped by its last owner") {
  std::optional<Process> owner;
  {
    Process first(sleeper());
    owner.emplace(std::move(first));
  }
  const auto entry = "/proc/" + std::to_string(owner->pid());
  CHECK_FALSE(owner->poll());
  owner.reset();
  CHECK_FALSE(std::filesystem::exists(entry));
}

TEST_CASE("A child has a process group of its own only on request") {
  Command command = sleeper();
  CHECK(::getpgid(Process(command).pid()) == ::getpgrp());
  command.own_process_group = true;
  const Process child(command);
  CHECK(::getpgid(child.pid()) == child.pid());
}

}  // namespace kernelcast
