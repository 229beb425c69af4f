// What tasks print, through real runners.
#include <catch2/catch.hpp>
#include <unistd.h>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

namespace {

struct OneSlot {
  Cluster cluster{Transport::ipc};
  Descriptor log = memory_file("log");
  Process worker{{.program = find_program("kernelcast-worker"),
                  .arguments = {"--cluster", cluster.file(), "--slots", "1"},
                  .environment = {"KERNELCAST_CACHE_DIR=" + (cluster.folder() / "cache").string()},
                  .descriptors = {{STDERR_FILENO, log.get()}}}};
  Client client = Client::connect(cluster.file());

  [[nodiscard]] std::string logged() const {
    return std::string(text_of(read_file("/proc/self/fd/" + std::to_string(log.get())).span()));
  }
};

}  // namespace

TEST_CASE_METHOD(OneSlot, "every way of printing is captured in order even if the task throws") {
  const auto speak = client.define<void(int)>(cpp_text(R"(
    #include <cstdio>
    #include <cstdlib>
    #include <iostream>
    #include <thread>
    #include <unistd.h>
    void speak(int round) {
      if (round == 2) std::ios::sync_with_stdio(false);
      std::printf("a%d", round);
      std::fputs("b", stderr);
      std::cout << "c";
      std::clog << "d";
      write(1, "e", 1);
      write(2, "f", 1);
      std::thread([] { std::putchar('g'); }).join();
      std::system("printf h > /dev/stdout");
      static char buffer[100];
      if (round == 3) std::setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
      std::printf("i");
      if (round == 1) throw 1;
    })"));
  for (int round = 0; round < 4; ++round) {
    auto future = client.submit(speak, round);
    CHECK(future.output() == "a" + std::to_string(round) + "bcdefghi");
    if (round == 1) CHECK_THROWS_AS(future.get(), KernelError);
  }
  CHECK_THAT(logged(), !Contains("bcdef"));
}

TEST_CASE_METHOD(OneSlot, "tasks of one batch each get their own output around a crash") {
  const auto some = client.define<int(int)>(c_text(R"(
    #include <stdio.h>
    int some(int x) {
      if (x % 3 == 0) dprintf(1 + x % 2, "<%d>", x);
      if (x == 3000) __builtin_trap();
      return x;
    })"));
  std::vector<Future<int>> futures;
  futures.reserve(6000);
  for (int x = 0; x < 6000; ++x) futures.push_back(client.submit(some, x));
  for (int x = 0; auto& future : futures) {
    REQUIRE(future.output() == (x % 3 == 0 ? "<" + std::to_string(x) + ">" : ""));
    if (x != 3000) REQUIRE(future.get() == x);
    ++x;
  }
  CHECK_THROWS_WITH(futures[3000].get(), EndsWith("printed:\n<3000>"));
}

TEST_CASE_METHOD(OneSlot, "a partial line survives a kill and follows a failed assertion") {
  const auto die = client.define<void(int)>(c_text(R"(
    #include <assert.h>
    #include <signal.h>
    #include <stdio.h>
    void die(int x) { printf("so far"); assert(x > 0); raise(SIGKILL); })"));
  CHECK_THROWS_WITH(client.submit(die, 1).get(), Contains("SIGKILL") && EndsWith("\nso far"));
  CHECK_THROWS_WITH(client.submit(die, 0).get(), Contains("x > 0") && EndsWith("\nso far"));
}

TEST_CASE_METHOD(OneSlot, "a huge write is taken whole and only its ends are kept") {
  const auto flood = client.define<long()>(c_text(R"(
    #include <string.h>
    #include <unistd.h>
    static char text[50000000];
    long flood(void) {
      memset(text, '.', sizeof text);
      text[0] = '<';
      text[sizeof text - 1] = '>';
      return write(1, text, sizeof text);
    })"));
  auto future = client.submit(flood);
  CHECK(future.get() == 50'000'000);
  const std::string dots(32'767, '.');
  CHECK(
      (future.output() == "<" + dots + "\n[49934464 bytes of output are left out]\n" + dots + ">"));
}

TEST_CASE_METHOD(OneSlot, "a task that prints without end is still stopped at its timeout") {
  const auto babble = client.define<void()>(c_text(R"(
    #include <stdio.h>
    void babble(void) { puts("first"); while (printf("%1000s", "more") > 0) {} })"));
  auto future = client.submit(babble.options({.timeout = std::chrono::milliseconds(500)}));
  CHECK_THROWS_WITH(future.get(), Contains("timeout") && EndsWith("more"));
  CHECK_THAT(future.output(), StartsWith("first\n") && Contains("left out"));
  CHECK(future.output().size() < 66'000);
}

TEST_CASE_METHOD(OneSlot, "a task that prints nothing makes no system call for it") {
  // After step 2, any of these system calls kills the runner.
  const auto quiet = client.define<int(int)>(c_text(R"(
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    #define FORBID(call) BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)
    int quiet(int step) {
      struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), FORBID(SYS_fcntl),
        FORBID(SYS_ioctl), FORBID(SYS_ppoll), FORBID(SYS_read), FORBID(SYS_write),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
      struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
      if (step == 1) write(1, "x", 1);
      if (step != 2) return 0;
      return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) | prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
    })"));
  CHECK(client.submit(quiet, 1).output() == "x");
  REQUIRE(client.submit(quiet, 2).get() == 0);
  CHECK(client.submit(quiet, 0).get() == 0);
  CHECK_THROWS_WITH(client.submit(quiet, 1).get(), Contains("SIGSYS"));
}

TEST_CASE_METHOD(OneSlot, "what is printed between tasks goes to the worker's standard error") {
  const auto later = client.define<void(std::string_view)>(cpp_text(R"(
    #include <cstdio>
    #include <string>
    #include <thread>
    #include <unistd.h>
    void later(const char* path) {
      std::thread([file = std::string(path)] {
        while (access(file.c_str(), F_OK) != 0) usleep(1000);
        std::puts("afterthought");
      }).detach();
    })"));
  const auto go = cluster.folder() / "go";
  CHECK(client.submit(later, go.string()).output().empty());
  write_file(go, "");
  CHECK(eventually([&] { return logged().find("afterthought") != std::string::npos; }));
  CHECK(client.submit(define_add(client), 1, 2).output().empty());
}
