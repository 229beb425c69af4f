// However a kernel ends its process, that task alone fails, and says how.
#include <csignal>

#include "one_slot.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;
using Catch::EndsWith;

namespace {

constexpr std::string_view helpers = R"(
    static long deep(long n) { volatile char pad[256]; pad[0] = n; return deep(n + 1) + pad[0]; }
    static void* idle(void*) { for (;;) pause(); }
    static void* trap(void*) { __builtin_trap(); }
    static void start(void* (*work)(void*)) { pthread_t t; pthread_create(&t, 0, work, 0); }
    static void block_all() { sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); }
    static void scribble(const char* name, int byte) {
      FILE* maps = fopen("/proc/self/maps", "r");
      char line[512], *from, *to;
      while (fgets(line, sizeof line, maps)) {
        if (strstr(line, name) && sscanf(line, "%p-%p", &from, &to) == 2) memset(from, byte, to - from);
      }
      fclose(maps);
    })";

const std::vector<std::pair<std::string, std::string>> endings{
    {"*(volatile int*)8 = 1", "SIGSEGV (segmentation fault);"},
    {"raise(SIGBUS)", "SIGBUS"},
    {"raise(SIGFPE)", "SIGFPE"},
    {"raise(SIGILL)", "SIGILL"},
    {"raise(SIGTRAP)", "SIGTRAP"},
    {"raise(SIGSYS)", "SIGSYS"},
    {"raise(SIGPIPE)", "SIGPIPE"},
    {"raise(SIGXCPU)", "SIGXCPU"},
    {"raise(SIGHUP)", "SIGHUP"},
    {"raise(SIGINT)", "SIGINT"},
    {"raise(SIGQUIT)", "SIGQUIT"},
    {"raise(SIGUSR1)", "SIGUSR1"},
    {"raise(SIGKILL)", "SIGKILL"},
    {"kill(0, SIGTERM)", "SIGTERM"},
    {"kill(0, SIGKILL)", "SIGKILL"},
    {"raise(SIGTTIN)", "stopped for using the terminal"},
    {"abort()", "SIGABRT"},
    {"exit(0)", "exit status 0"},
    {"exit(3)", "exit status 3"},
    {"_exit(0)", "exit status 0"},
    {"quick_exit(255)", "exit status 255"},
    {"deep(0)", "stack overflow"},
    {"*(volatile char*)__builtin_alloca(n << 30) = 1", "stack overflow"},
    {"pthread_exit(0)", "ended its runner's thread"},
    {"start(idle); pthread_exit(0)", "ended its runner's thread"},
    {"start(trap); idle(0)", "crashed with SIG"},
    {R"(execlp("sleep", "sleep", "600", nullptr))", "replaced its process"},
    {"if (fork() == 0) idle(0); abort()", "SIGABRT"},
    {"block_all(); *(volatile int*)8 = 1", "SIGSEGV"},
    {"block_all(); raise(SIGTERM)", "SIGTERM"},
    {"signal(SIGABRT, SIG_IGN); abort()", "SIGABRT"},
    {"alarm(1); idle(0)", "SIGALRM"},
    {"for (int fd = 0; fd < 99; ++fd) close(fd); abort()", "SIGABRT"},
};

}  // namespace

TEST_CASE_METHOD(OneSlot,
                 "each way to end a process fails that task alone and recompiles nothing") {
  std::vector<std::string> deeds;
  for (const auto& [deed, cause] : endings) deeds.push_back(R"(puts("farewell"); )" + deed);
  const auto act = define_deeds(deeds, "", helpers);
  for (long deed = 1; const auto& [code, cause] : endings) {
    INFO(code);
    const auto guilty = amid_innocents(act, deed++);
    CHECK_THROWS_AS(guilty.get(), KernelCrashed);
    CHECK_THROWS_WITH(guilty.get(), Contains(cause) && Contains("printed:\nfarewell"));
  }
  runner();
  const Status::Worker status = client.status().workers.at(0);
  CHECK(status.compilations == 2);
  CHECK(status.cache_loads == 0);
}

TEST_CASE_METHOD(OneSlot, "std::terminate and an exception that escapes are told with their text") {
  const auto act = define_deeds({"std::terminate()", "[]() noexcept { fail(); }()"}, "",
                                "static void fail() { throw std::bad_exception(); }");
  CHECK_THROWS_WITH(amid_innocents(act, 1).get(), Contains("SIGABRT") && Contains("terminate"));
  CHECK_THROWS_WITH(amid_innocents(act, 2).get(), Contains("SIGABRT") && Contains("bad_exception"));
}

TEST_CASE_METHOD(OneSlot, "a debug kernel's stack overflow is told with its line") {
  const auto deep = client.define<long(long)>(
      c_text("long deep(long n) { volatile long pad = n; return deep(n + 1) + pad; }"),
      {.debug = true});
  CHECK_THROWS_WITH(client.submit(deep, 0).get(), EndsWith(":1, in a stack overflow"));
}

TEST_CASE_METHOD(OneSlot, "a crash in a static constructor or a setup fails only that kernel") {
  const auto constructed = client.define<long(long)>(cpp_text(R"(
      #include <cstdio>
      #include <cstdlib>
      static const int early = (std::puts("too early"), std::abort(), 1);
      long constructed(long n) { return n + early; })"));
  const auto prepared = client.define<long(long)>(c_text(R"(
      #include <stdio.h>
      #include <stdlib.h>
      typedef struct { long offset; } State;
      State* prepare(void) { puts("too early"); abort(); }
      long prepared(const State* state, long n) { return n + state->offset; })"),
                                                  {.entry = "prepared", .setup = "prepare"});
  const auto add = define_add(client);
  for (long round = 0; round < 5; ++round) {
    const auto before = client.submit(add, round, 1);
    const auto guilty = client.submit(round % 2 == 0 ? constructed : prepared, 1);
    CHECK(client.submit(add, round, 2).get() == round + 2);
    CHECK(before.get() == round + 1);
    CHECK_THROWS_WITH(guilty.get(), Contains("SIGABRT") && Contains("too early"));
  }
}

TEST_CASE_METHOD(OneSlot, "a kernel that writes over its runner's board harms no other task") {
  std::vector<std::string> deeds;
  for (const char* ending : {"", "abort()", "usleep(10000)"}) {
    for (const int byte : {0, 1, 255}) {
      deeds.push_back(fmt::format(R"(scribble("kernelcast-board", {}); {})", byte, ending));
    }
  }
  const auto act = define_deeds(deeds, "", helpers);
  for (long deed = 1; const std::string& code : deeds) {
    INFO(code);
    const auto guilty = amid_innocents(act, deed);
    if (guilty.exception() || code.ends_with("abort()")) {
      CHECK_THROWS_AS(guilty.get(), KernelCrashed);
    } else {
      CHECK(guilty.get() == deed);
    }
    ++deed;
  }
}

TEST_CASE_METHOD(OneSlot, "a slot doesn't wait for a runner that is slow to end") {
  // The last thing that `exit` does is to flush this stream, which takes for ever.
  const auto act =
      define_deeds({R"(fputc('x', fopencookie(0, "w", {0, hang})); exit(5))"}, "",
                   "static ssize_t hang(void*, const char*, size_t) { for (;;) pause(); }");
  const pid_t slow = runner();
  CHECK_THROWS_WITH(amid_innocents(act, 1).get(), Contains("exit status 5"));
  CHECK(runner() != slow);
  ::kill(slow, SIGKILL);
  CHECK(eventually([&] { return !std::filesystem::exists(proc(slow)); }));
}

TEST_CASE_METHOD(OneSlot, "a runner that is killed while idle costs no task") {
  for (int round = 0; round < 20; ++round) {
    const pid_t victim = runner();
    ::kill(victim, SIGKILL);
    CHECK(runner() != victim);
  }
}

TEST_CASE_METHOD(OneSlot, "a timeout and a cancel stop a kernel that resists") {
  const auto act = define_deeds({"block_all(); for (;;) raise(SIGSTOP)",
                                 "block_all(); for (int fd = 0; fd < 99; ++fd) close(fd); idle(0)",
                                 "block_all(); setsid(); for (volatile int spin = 0;;) spin = 1"},
                                "", helpers);
  for (long deed = 1; deed <= 3; ++deed) {
    const pid_t before = runner();
    CHECK_THROWS_WITH(client.submit(act.options({.timeout = 50ms}), deed).get(),
                      Contains("timeout"));
    CHECK(eventually([&] { return has_ended(before); }));
  }
  const pid_t stopped = runner();
  auto stuck = client.submit(act, 1);
  REQUIRE(eventually([&] { return status_field(proc(stopped), "State") == "T"; }));
  CHECK(stuck.cancel());
  CHECK(runner() != stopped);
}

TEST_CASE_METHOD(OneSlot, "the OOM killer would take a runner before its worker") {
  const auto badness = [](pid_t pid) {
    int adjustment = 0;
    std::ifstream(proc(pid) / "oom_score_adj") >> adjustment;
    return adjustment;
  };
  CHECK(badness(runner()) == std::min(badness(worker.pid()) + 500, 1000));
}

#if !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)  // They need more than the limit.
TEST_CASE_METHOD(OneSlot, "a task that allocates up to its limit fails alone") {
  const auto act = define_deeds({R"(
      rlimit limit;
      getrlimit(RLIMIT_DATA, &limit);
      limit.rlim_cur = 256 << 20;
      setrlimit(RLIMIT_DATA, &limit);
      for (int block = 0; block < 64; ++block) kept = new char[16 << 20])"},
                                "free(new_block())", R"(
      static char* volatile kept;
      static char* new_block() { char* block = (char*)malloc(1 << 25); *(volatile char*)block = 1; return block; })");
  CHECK_THROWS_WITH(amid_innocents(act, 1).get(), Contains("bad_alloc"));
}
#endif
