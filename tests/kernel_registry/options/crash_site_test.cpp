// Where kernels with `debug` are said to have crashed.
#include "kernel_registry/crash_site.hpp"

#include <csignal>

#include <catch2/catch.hpp>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "built_kernel.hpp"
#include "harness/programs.hpp"

namespace kernelcast::testing {
namespace {

struct Crash {
  int signal = 0;
  std::string note;
};

/// Loads and calls the kernel in a child.
Crash crash_of(const Bytes& code, double argument, std::size_t note_bytes = 256) {
  auto* const note = static_cast<char*>(
      ::mmap(nullptr, note_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    [&]() noexcept {
      const rlimit no_core{0, 0};
      ::setrlimit(RLIMIT_CORE, &no_core);
      // Catch2 has handlers and a signal stack of its own.
      for (const int number : {SIGSEGV, SIGFPE, SIGILL, SIGABRT}) std::signal(number, SIG_DFL);
      const stack_t no_stack{.ss_flags = SS_DISABLE};
      ::sigaltstack(&no_stack, nullptr);
      ::alarm(60);
      note_crash_sites_in({note, note_bytes});
      BuiltKernel kernel(code);
      kernel.loaded().set_threads(2);
      kernel(argument);
    }();
    ::_exit(0);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  const Crash crash{WIFSIGNALED(status) ? WTERMSIG(status) : 0, note};
  ::munmap(note, note_bytes);
  return crash;
}

/// The place of the line that ends in the comment `mark`.
std::string site_of(std::string_view code, const std::string& mark) {
  const std::size_t end = code.find("// " + mark + "\n");
  REQUIRE(end != std::string_view::npos);
  return "<source>:" + std::to_string(1 + std::ranges::count(code.substr(0, end), '\n'));
}

constexpr const char* faults = R"(#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
static int* volatile nowhere;
static volatile int zero, many = 4096;
static void (*volatile no_function)(void);
static inline double peek(const int* p) {
  return *p;  // inlined
}
static int dive(int n) { volatile char a[256]; a[0] = n; return dive(n + 1) + a[zero]; }  // deep
static void* overflow(void* unused) { return (void*)(long)dive(0); }
double f(double which) {
  static char source[4096];
  pthread_t thread;
  switch ((int)which) {
    case 0: return peek(nowhere);
    case 1: memcpy(nowhere, source, many); break;  // memcpy
    case 2: abort();  // first abort
    case 3: abort();  // second abort
    case 4: assert(zero); break;  // assert
    case 5: return dive(0);
    case 6: pthread_create(&thread, 0, overflow, 0); pthread_join(thread, 0); break;
    case 7: raise(SIGBUS); break;  // raise
    case 8: return many / zero;  // divide
    case 9: __builtin_trap();  // trap
    case 10: no_function(); break;  // call
    case 11: __builtin_debugtrap(); break;  // breakpoint
  }
  return 0;
}
)";

TEST_CASE("A crash in the code that calls the entry names no place") {
  const Crash crash = crash_of(
      build(body_of("const char* f(double x) { return (const char*)(long)x; }", {.debug = true})),
      8);
  CHECK(crash.signal == SIGSEGV);
  CHECK(crash.note.empty());
}

TEST_CASE("Each kind of crash is placed at its line and keeps its signal") {
  const Bytes code = build(body_of(faults, {.debug = true}));
  const std::vector<std::pair<int, std::string>> expected{
      {SIGSEGV, "inlined"},      {SIGSEGV, "memcpy"}, {SIGABRT, "first abort"},
      {SIGABRT, "second abort"}, {SIGABRT, "assert"}, {SIGSEGV, "deep"},
      {SIGSEGV, "deep"},         {SIGBUS, "raise"},
#if defined(__x86_64__)
      {SIGFPE, "divide"},        {SIGILL, "trap"},    {SIGSEGV, "call"},
      {SIGTRAP, "breakpoint"},
#endif
  };
  for (std::size_t which = 0; which < expected.size(); ++which) {
    const auto& [signal, mark] = expected[which];
    CAPTURE(which, mark);
    const Crash crash = crash_of(code, static_cast<double>(which));
    CHECK(crash.signal == signal);
    CHECK(crash.note == site_of(faults, mark));
  }
  CHECK(crash_of(code, 99).signal == 0);
  CHECK(crash_of(code, 0, 4).note == ":10");
  CHECK(text_of(code.span()).find(".debug_info") != std::string_view::npos);
}

TEST_CASE("A kernel without debug crashes with no note") {
  const Crash crash = crash_of(build(body_of(faults, {})), 0);
  CHECK(crash.signal == SIGSEGV);
  CHECK(crash.note.empty());
}

TEST_CASE("A crash in a system header is placed in the user's own header") {
  const TemporaryFolder folder;
  const std::string header = write_file(folder.path() / "sum.hpp", R"(#include <numeric>
    inline double sum(const double* first) {
      return std::accumulate(first, first + 9, 0.0);
    })");
  const std::string code = "#include \"" + header + R"("
    static double* volatile nowhere;
    double f(double x) { return x + sum(nowhere); })";
  const Crash crash = crash_of(build(body_of(code, {.debug = true}, Language::cpp)), 0);
  CHECK(crash.signal == SIGSEGV);
  CHECK(crash.note == header + ":3");
}

TEST_CASE("A stack overflow on one of OpenMP's threads is placed") {
  const std::string code = R"(#include <omp.h>
    static int dive(int n) { volatile char a[256]; a[0] = n; return dive(n + 1) + a[0]; }  // deep
    double f(double x) {
      #pragma omp parallel
      if (omp_get_thread_num() == 1) x = dive(0);
      return x;
    })";
  const Crash crash = crash_of(build(body_of(code, {.openmp = true, .debug = true})), 0);
  CHECK(crash.signal == SIGSEGV);
  CHECK(crash.note == site_of(code, "deep"));
}

TEST_CASE("Crashes in a constructor and in a setup are placed") {
  const std::string code = R"(static int* volatile nowhere;
    #ifdef EARLY
    __attribute__((constructor)) static void early(void) { *nowhere = 1; }  // constructor
    #endif
    int* start(void) { *nowhere = 2; return 0; }  // setup
    double f(int* state, double x) { return x; })";
  KernelOptions options{.entry = "f", .setup = "start", .debug = true};
  CHECK(crash_of(build(body_of(code, options)), 0).note == site_of(code, "setup"));
  options.defines = {"EARLY"};
  CHECK(crash_of(build(body_of(code, options)), 0).note == site_of(code, "constructor"));
}

}  // namespace
}  // namespace kernelcast::testing
