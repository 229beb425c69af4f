#include "kernel_registry/crash_site.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include <link.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include "kernel_registry/line_table.hpp"
#include "support/system_calls.hpp"

namespace kernelcast {
namespace {

constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};
constexpr std::size_t signal_stack_bytes = std::size_t{128} << 10;
/// A damaged stack may lead in a circle.
constexpr int max_frames = 1 << 20;
constexpr unsigned max_wait_seconds = 2;

/// One kernel's table. Like the kernel's code, it stays until the process ends.
struct WatchedCode {
  std::string path;
  std::vector<LineSpan> spans;
  std::string texts;
  std::uintptr_t base = 0;  ///< Found when a crash comes.
  WatchedCode* next = nullptr;

  /// Empty for an address that is not in the user's code.
  [[nodiscard]] std::string_view site_of(std::uintptr_t address) const {
    if (base == 0 || address < base) return {};
    const auto after = std::ranges::upper_bound(spans, address - base, {}, &LineSpan::start);
    if (after == spans.begin() || after == spans.end()) return {};
    return texts.c_str() + std::min<std::size_t>(std::prev(after)->text_offset, texts.size());
  }
};

/// A signal handler has no other way to its data than a global.
struct Watch {
  std::span<char> note;
  pid_t process = 0;  ///< A child that a kernel forks may share the note, and must leave it alone.
  std::atomic<WatchedCode*> newest = nullptr;
  std::atomic<pid_t> crashed_thread = 0;
  std::atomic<int> first_signal = 0;
};
constinit Watch watch;

class SignalStack {
 public:
  SignalStack() {
    stack_t current{};
    if (::sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
    memory_ = std::make_unique_for_overwrite<Memory>();
    const stack_t stack{.ss_sp = memory_->data(), .ss_size = memory_->size()};
    ::sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (memory_) ::sigaltstack(&none, nullptr);
  }

 private:
  using Memory = std::array<std::byte, signal_stack_bytes>;
  std::unique_ptr<Memory> memory_;
};

int note_base(dl_phdr_info* loaded, std::size_t /*size*/, void* /*unused*/) {
  for (WatchedCode* code = watch.newest; code != nullptr; code = code->next) {
    if (code->path == loaded->dlpi_name) code->base = loaded->dlpi_addr;
  }
  return 0;
}

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* frames_left) {
  int interrupted = 0;
  std::uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
  // Any other frame has the address after its call, which may be another line's.
  if (interrupted == 0) --address;
  for (const WatchedCode* code = watch.newest; code != nullptr; code = code->next) {
    std::string_view site = code->site_of(address);
    if (site.empty()) continue;
    // The end of a path says the most.
    site.remove_prefix(site.size() - std::min(site.size(), watch.note.size() - 1));
    *std::ranges::copy(site, watch.note.begin()).out = '\0';
    return _URC_END_OF_STACK;
  }
  return --*static_cast<int*>(frames_left) > 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/// Where a signal leaves the registers somewhere that can't be unwound from or is past the
/// culprit, moves them back: after a call through a bad pointer, and after a breakpoint.
void step_back([[maybe_unused]] const siginfo_t& signal, [[maybe_unused]] mcontext_t& registers) {
#if defined(__x86_64__)
  greg_t& instruction = registers.gregs[REG_RIP];
  greg_t& stack = registers.gregs[REG_RSP];
  if (signal.si_signo == SIGTRAP && signal.si_code == SI_KERNEL) --instruction;
  if (signal.si_signo == SIGSEGV && reinterpret_cast<greg_t>(signal.si_addr) == instruction) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the register holds an address.
    instruction = *reinterpret_cast<const greg_t*>(stack) - 1;
    stack += sizeof(greg_t);
  }
#endif
}

void note_site(const siginfo_t& signal, ucontext_t& context) {
  const mcontext_t original = context.uc_mcontext;
  step_back(signal, context.uc_mcontext);
  ::dl_iterate_phdr(note_base, nullptr);
  int frames_left = max_frames;
  _Unwind_Backtrace(visit_frame, &frames_left);
  context.uc_mcontext = original;
}

void on_fatal_signal(int number, siginfo_t* signal, void* context) {
  if (::getpid() == watch.process) {
    pid_t first_thread = 0;
    if (watch.crashed_thread.compare_exchange_strong(first_thread, thread_id())) {
      watch.first_signal = number;
      note_site(*signal, *static_cast<ucontext_t*>(context));
    } else if (first_thread == thread_id()) {
      // Unwinding a damaged stack has crashed in turn.
      number = watch.first_signal;
    } else {
      // The first thread to crash ends the process, once it has written the note.
      ::sleep(max_wait_seconds);
    }
  }
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void install_handlers() {
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
  for (const int number : fatal_signals) ::sigaction(number, &action, nullptr);
}

/// Null if the code has no table.
std::unique_ptr<WatchedCode> read_table(const Descriptor& code) {
  off_t offset = 0;
  const auto read = [&](void* data, std::size_t size) {
    const off_t start = std::exchange(offset, offset + static_cast<off_t>(size));
    return std::cmp_equal(::pread(code.get(), data, size, start), size);
  };
  ElfW(Ehdr) object{};
  if (!read(&object, sizeof object)) return nullptr;
  offset = static_cast<off_t>(object.e_shoff + (std::size_t{object.e_shnum} * object.e_shentsize));
  LineTableHeader header;
  if (!read(&header, sizeof header) || header.magic != LineTableHeader::expected) return nullptr;
  auto table = std::make_unique<WatchedCode>();
  table->spans.resize(header.span_count);
  table->texts.resize(header.text_bytes);
  if (!read(table->spans.data(), table->spans.size() * sizeof(LineSpan)) ||
      !read(table->texts.data(), table->texts.size())) {
    return nullptr;
  }
  return table;
}

}  // namespace

void note_crash_sites_in(std::span<char> note) {
  watch.note = note;
  watch.process = ::getpid();
}

bool watch_for_crashes(const Descriptor& code, const std::string& path) {
  WatchedCode* const table = watch.note.empty() ? nullptr : read_table(code).release();
  if (table == nullptr) return false;
  table->path = path;
  table->next = watch.newest;
  while (!watch.newest.compare_exchange_weak(table->next, table)) {
  }
  provide_signal_stack();
  install_handlers();
  return true;
}

void provide_signal_stack() { thread_local const SignalStack stack; }

}  // namespace kernelcast
