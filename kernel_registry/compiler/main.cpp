// kernelcast-compiler: answers its owner's requests, one at a time, until either of them is done.
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include <clang/Basic/Stack.h>
#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/ErrorHandling.h>
#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernel_registry/compiler/back_end.hpp"
#include "kernel_registry/compiler/bind.hpp"
#include "kernel_registry/compiler/front_end.hpp"
#include "kernel_registry/compiler/target.hpp"
#include "kernel_registry/compiler/watchdog.hpp"
#include "support/failure.hpp"
#include "support/host.hpp"
#include "support/programs.hpp"
#include "support/system_calls.hpp"

namespace kernelcast::compiler {
namespace {

namespace protocol = compiler_protocol;

constexpr std::string_view help = R"(Compiles kernels for clients and workers, which start it.
Usage: kernelcast-compiler --version | --help

Examples:
  kernelcast-compiler --version   # also shows that LLVM's libraries load
  kernelcast compile add.c        # compiles a kernel with it
)";

// LLVM keeps a little of every compilation, so a helper is replaced once it reaches either limit.
constexpr int max_requests = 1000;
constexpr std::size_t max_private_bytes = std::size_t{256} << 20;
/// Up to here, freed memory is kept for the next request.
constexpr std::size_t spare_private_bytes = std::size_t{64} << 20;

/// Ends this process when its owner hangs up or ends, whatever the main thread is doing.
void follow_owner(pid_t owner) {
  // The socket alone isn't enough, as a forked copy of the owner would hold it open.
  const auto process = open_pidfd(owner);
  if (process < 0 && errno == ESRCH) std::_Exit(EXIT_SUCCESS);
  std::thread([process] {
    std::array<pollfd, 2> watched{{{protocol::socket_fd, POLLRDHUP, 0}, {process, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) {
    }
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

[[noreturn]] void exit_saying(const char* reason, int status) {
  std::fputs(reason, stderr);
  std::_Exit(status);
}

[[noreturn]] void exit_out_of_memory() {
  // With no `ulimit` to blame, Linux refuses only a block that is larger than the host's memory.
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    if (limit.rlim_cur != RLIM_INFINITY) exit_saying("out of memory", EXIT_FAILURE);
  }
  exit_over_limit("memory, by asking for more than the host has");
}

void handle_fatal_errors() {
  llvm::install_fatal_error_handler(
      [](void*, const char* reason, bool) { exit_saying(reason, protocol::fatal_error_status); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { exit_out_of_memory(); });
  std::set_new_handler(exit_out_of_memory);
  // The owner reports a crash, and a core file of LLVM would only delay that.
  const rlimit none{0, 0};
  ::setrlimit(RLIMIT_CORE, &none);
}

void enter_folder(const std::string& folder) {
  if (::chdir(folder.c_str()) != 0) throw_errno("can't enter " + folder);
}

/// Any other exception is a fault of the host and not of the kernel, and so ends the helper.
protocol::Reply answer(const protocol::Request& request, const RuntimeLibraries& libraries) {
  const Watchdog watchdog(request.allowance);
  try {
    if (request.bind) return bind(*request.bind);
    if (request.rows) return define(*request.rows, libraries);
    if (!request.define) return {.product = build(request.build.value(), libraries)};
    if (!request.define->folder.empty()) enter_folder(request.define->folder);
    return define(*request.define, libraries);
  } catch (const CompileError& error) {
    return {.error = error.what()};
  } catch (const LimitError& error) {
    return {.error = error.what(), .over_limit = true};
  } catch (const FormatError& error) {
    return {.error = fmt::format("can't read the kernel's definition: {}", error.what())};
  }
}

void serve(pid_t owner) {
  follow_owner(owner);
  handle_fatal_errors();
  clang::noteBottomOfStack();
  initialise_host_target();
  const RuntimeLibraries libraries;
  for (int served = 1;; ++served) {
    // An idle helper keeps no folder busy.
    enter_folder("/");
    const auto request = protocol::receive_request(protocol::socket_fd);
    if (!request) return;
    auto reply = answer(*request, libraries);
    if (private_bytes() > spare_private_bytes) ::malloc_trim(0);
    reply.last = served == max_requests || private_bytes() > max_private_bytes;
    if (!protocol::send(protocol::socket_fd, reply) || reply.last) return;
  }
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1 && arguments[0] == "--version") {
    fmt::print("{} {} (LLVM {})\n", protocol::program, version(), LLVM_VERSION_STRING);
    return EXIT_SUCCESS;
  }
  if (arguments.size() == 1 && (arguments[0] == "--help" || arguments[0] == "-h")) {
    fmt::print("{}", help);
    return EXIT_SUCCESS;
  }
  if (arguments.size() != 3 || arguments[0] != "--serve") {
    fmt::print(stderr, "{} is started by Kernelcast itself; use `kernelcast compile`\n",
               protocol::program);
    return 2;
  }
  if (arguments[1] != protocol::version) {
    fmt::print(stderr, "{} {} is from another release than its owner\n", protocol::program,
               version());
    return 2;
  }
  serve(std::stoi(arguments[2]));
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace kernelcast::compiler

int main(int argc, char** argv) {
  try {
    return kernelcast::compiler::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    kernelcast::compiler::exit_saying(error.what(), EXIT_FAILURE);
  }
}
