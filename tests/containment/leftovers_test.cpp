// What a task that succeeds does to its process doesn't reach the tasks after it.
#include "one_slot.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

constexpr std::string_view helpers = R"(
    static void lower(decltype(RLIMIT_AS) which, bool hard) {
      rlimit limit;
      getrlimit(which, &limit);
      limit.rlim_cur = 3;
      if (hard) limit.rlim_max = 3;
      setrlimit(which, &limit);
    }
    static void arm() {
      timer_t timer;
      itimerspec soon{{}, {100}};
      timer_create(CLOCK_MONOTONIC, 0, &timer);
      timer_settime(timer, 0, &soon, 0);
    }
    static bool has_timer() {
      itimerval interval;
      getitimer(ITIMER_REAL, &interval);
      itimerspec first{};
      syscall(SYS_timer_gettime, 0, &first);
      return interval.it_value.tv_sec != 0 || first.it_value.tv_sec != 0;
    }
    static bool is_in_order() {
      sigset_t blocked;
      sigprocmask(SIG_BLOCK, 0, &blocked);
      char folder[4096];
      rlimit files;
      getrlimit(RLIMIT_FSIZE, &files);
      return close(open("/dev/null", O_RDONLY)) == 0 && !sigismember(&blocked, SIGTERM) &&
             signal(SIGCHLD, SIG_DFL) == SIG_DFL && !has_timer() && files.rlim_cur > 3 &&
             strcmp(getcwd(folder, sizeof folder), "/proc") != 0 && umask(022) != 0777 &&
             fegetround() == FE_TONEAREST;
    })";

}  // namespace

TEST_CASE_METHOD(OneSlot, "later tasks find their process in order") {
  const std::vector<std::string> deeds{
      "alarm(100)",
      "arm()",
      "sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0)",
      "for (int number = 1; number < 32; ++number) signal(number, SIG_IGN)",
      R"(chdir("/proc"))",
      "umask(0777)",
      "fesetround(FE_UPWARD)",
      "lower(RLIMIT_NOFILE, false)",
      "lower(RLIMIT_NOFILE, true)",
      "lower(RLIMIT_FSIZE, false)",
      "lower(RLIMIT_FSIZE, true)",
      "for (int count = 0; count < 100000 && dup(0) >= 0;) ++count",
      "close(1)",
      R"(freopen("/dev/null", "w", stdout))",
      "for (int fd = 0; fd < 99; ++fd) close(fd)",
      "for (int fd = 1; fd < 99; ++fd) dup2(0, fd)",
      "raise(SIGSTOP)",
      "raise(SIGTSTP)",
  };
  const auto act = define_deeds(deeds, R"(if (!is_in_order()) return -1; printf("fine"))", helpers);
  for (long deed = 1; const std::string& code : deeds) {
    INFO(code);
    CHECK(amid_innocents(act, deed).get() == deed);
    CHECK(client.submit(act, 0).output() == "fine");
    ++deed;
  }
}

TEST_CASE_METHOD(OneSlot, "a task that blocks or ignores every signal still gets its output") {
  const auto act = define_deeds(
      {R"(sigset_t all; sigfillset(&all); sigprocmask(SIG_BLOCK, &all, 0); printf("mine"))",
       R"(for (int number = 1; number < 32; ++number) signal(number, SIG_IGN); printf("mine"))"});
  CHECK(amid_innocents(act, 1).output() == "mine");
  CHECK(amid_innocents(act, 2).output() == "mine");
}

TEST_CASE_METHOD(OneSlot, "a file that a kernel keeps open stays open in the same runner") {
  const auto act =
      define_deeds({}, R"(static int kept = open("/dev/null", O_WRONLY); n = write(kept, "x", 1))");
  const pid_t before = runner();
  for (int round = 0; round < 3; ++round) CHECK(client.submit(act, 0).get() == 1);
  CHECK(runner() == before);
}

TEST_CASE_METHOD(OneSlot, "a thread that outlives its task doesn't fail another kernel's") {
  const std::string entered = cluster.folder() / "entered";
  const std::string open = cluster.folder() / "open";
  const auto act = define_deeds({"pthread_t thread; pthread_create(&thread, 0, lurk, 0)"}, "",
                                fmt::format(R"(static void* lurk(void*) {{
                                    while (access("{}", F_OK) != 0) usleep(1000);
                                    {};
                                  }})",
                                            entered, GENERATE("abort()", "exit(1)")));
  const auto gate = define_gate(client);
  const pid_t haunted = runner();
  REQUIRE(client.submit(act, 1).get() == 1);
  const auto innocent = client.submit(gate, entered, open);
  REQUIRE(eventually([&] { return has_ended(haunted); }));
  write_file(open, "");
  CHECK(innocent.get() != haunted);
}
