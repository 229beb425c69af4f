#include "worker/last_words.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include <dlfcn.h>
#include <poll.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

#include "kernel_registry/crash_site.hpp"
#include "support/system_calls.hpp"

namespace kernelcast::worker {
namespace {

using mailbox::Cause;
using Handler = void (*)(int, siginfo_t*, void*);

constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

/// A signal handler has no other way to its data than a global.
struct Speaker {
  mailbox::Board* board = nullptr;
  pid_t process = 0;  ///< Also the ID of the thread that runs tasks.
  ino_t socket = 0;
  std::uintptr_t stack_top = 0;
  std::atomic<bool> stray = false;
  std::atomic<bool> spoke = false;
  /// Those that note where a `debug` kernel crashed.
  std::array<Handler, NSIG> next{};
};
constinit Speaker speaker;

ino_t socket_now() {
  struct stat status{};
  return ::fstat(mailbox::socket_fd, &status) == 0 ? status.st_ino : 0;
}

/// False in a forked child, and for all but the first to ask.
bool write_down(mailbox::LastWords words) {
  if (::getpid() != speaker.process || speaker.spoke.exchange(true)) return false;
  if (speaker.stray && thread_id() != speaker.process) words.cause = Cause::stray_thread;
  speaker.board->last_words = words;
  return true;
}

void tell_worker() {
  if (socket_now() == speaker.socket) mailbox::send_dying(mailbox::socket_fd);
}

std::uintptr_t stack_pointer_of([[maybe_unused]] const mcontext_t& registers) {
#if defined(__x86_64__)
  return static_cast<std::uintptr_t>(registers.gregs[REG_RSP]);
#elif defined(__aarch64__)
  return registers.sp;
#else
  return 0;
#endif
}

/// Between the stack pointer and the stack's top, only memory that the stack lacks can fault.
bool is_stack_overflow(const siginfo_t& signal, const ucontext_t& context) {
  constexpr std::uintptr_t near_bytes = 64 << 10;
  const std::uintptr_t pointer = stack_pointer_of(context.uc_mcontext);
  const auto address = reinterpret_cast<std::uintptr_t>(signal.si_addr);
  const std::uintptr_t top =
      thread_id() == speaker.process ? speaker.stack_top : pointer + near_bytes;
  return signal.si_signo == SIGSEGV && signal.si_code > 0 && pointer > near_bytes &&
         address >= pointer - near_bytes && address < top;
}

void on_fatal_signal(int number, siginfo_t* signal, void* context) {
  const bool overflow = is_stack_overflow(*signal, *static_cast<ucontext_t*>(context));
  const bool first = write_down({.cause = overflow ? Cause::stack_overflow : Cause::plain,
                                 .signal = static_cast<std::uint8_t>(number)});
  // That one has more to put on the board, so the worker waits for the end.
  if (const Handler next = speaker.next[number]) return next(number, signal, context);
  if (first) tell_worker();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// A batch system signals all of a job's processes, in any order. The worker is given time to get
/// its own signal and hand its tasks back, or else they would seem to have crashed.
void on_termination(int number, siginfo_t* signal, void* /*context*/) {
  constexpr int patience_ms = 1000;
  if (::getpid() == speaker.process && signal->si_pid != speaker.process) {
    ::poll(nullptr, 0, patience_ms);
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

/// From another process it is meant for the worker, which then lets this task finish.
void on_retirement(int number, siginfo_t* signal, void* /*context*/) {
  if (::getpid() == speaker.process && signal->si_code == SI_USER &&
      signal->si_pid != speaker.process) {
    return;
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void catch_unless_handled(int number, Handler handler) {
  struct sigaction action{};
  ::sigaction(number, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  ::sigaction(number, &action, nullptr);
}

void on_exit_called(int code, void* /*unused*/) {
  if (!write_down({.cause = Cause::plain, .code = static_cast<std::uint8_t>(code)})) return;
  std::fflush(stdout);
  std::fflush(stderr);
  tell_worker();
}

const void* object_of(Handler handler) {
  Dl_info found{};
  ::dladdr(reinterpret_cast<void*>(handler), &found);
  return found.dli_fbase;
}

}  // namespace

void prepare_last_words(mailbox::Board& board) {
  speaker.board = &board;
  speaker.process = ::getpid();
  speaker.socket = socket_now();
  speaker.stack_top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  provide_signal_stack();
  catch_fatal_signals();
  ::on_exit(on_exit_called, nullptr);
}

void catch_fatal_signals() {
  catch_unless_handled(SIGTERM, on_termination);
  catch_unless_handled(SIGUSR1, on_retirement);
  for (const int number : fatal_signals) {
    struct sigaction action{};
    ::sigaction(number, nullptr, &action);
    if (action.sa_sigaction == on_fatal_signal) continue;
    if (action.sa_handler != SIG_DFL) {
      if (object_of(action.sa_sigaction) != object_of(on_fatal_signal)) continue;
      speaker.next[number] = action.sa_sigaction;
    }
    action = {};
    action.sa_sigaction = on_fatal_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    ::sigaction(number, &action, nullptr);
  }
}

void set_other_threads_stray(bool stray) { speaker.stray.store(stray, std::memory_order_relaxed); }

void leave_runner(Cause cause) {
  if (write_down({.cause = cause})) tell_worker();
  ::_exit(0);
}

}  // namespace kernelcast::worker
