#include "native_code.hpp"

#include <chrono>
#include <future>
#include <thread>

#include <unistd.h>

#include "gil.hpp"
#include "kernel_registry/native_cache.hpp"

namespace kernelcast::python {
namespace {

using namespace std::chrono_literals;

/// How long an interrupted compilation gets to clean up, since the process may be about to exit.
constexpr auto interrupt_limit = 1s;

struct Toolchain {
  explicit Toolchain(std::filesystem::path cache_dir)
      : folder(std::move(cache_dir)), cache(folder, "", compiler) {}

  std::filesystem::path folder;
  CompilerClient compiler;
  NativeCache cache;
};

/// The GIL guards it.
struct ProcessState {
  pid_t owner = ::getpid();
  std::shared_ptr<Toolchain> toolchain;
  std::shared_future<LocalCode> latest_build;
  std::map<KernelId, bool> origins;
};

/// Never destroyed: a forked child has its parent's locks without the threads that hold them.
ProcessState& process_state() {
  static ProcessState* state = nullptr;
  if (state == nullptr || state->owner != ::getpid()) state = new ProcessState;
  return *state;
}

std::shared_ptr<Toolchain> current_toolchain() {
  std::shared_ptr<Toolchain>& toolchain = process_state().toolchain;
  const std::filesystem::path folder = std::filesystem::absolute(default_cache_dir());
  if (!toolchain || toolchain->folder != folder) toolchain = std::make_shared<Toolchain>(folder);
  return toolchain;
}

LocalCode content_of(const NativeCode& code) {
  return {Bytes(read_all(code.file.get(), "a compiled kernel")), code.libraries_digest,
          code.compiled};
}

bool is_running(const std::shared_future<LocalCode>& build) {
  return build.valid() && build.wait_for(0s) != std::future_status::ready;
}

void wait_for(const std::shared_future<LocalCode>& build) {
  wait_without_gil(
      [&](auto glance) { return build.wait_for(glance) == std::future_status::ready; });
}

LocalCode compile(const Definition& definition) {
  while (is_running(process_state().latest_build)) {
    wait_for(std::shared_future(process_state().latest_build));
  }
  const std::shared_ptr<Toolchain> toolchain = current_toolchain();
  std::packaged_task<LocalCode()> task(
      [toolchain, id = definition.id, body = definition.packed.body] {
        return content_of(toolchain->cache.obtain(id, body));
      });
  const std::shared_future<LocalCode> build = task.get_future();
  std::thread(std::move(task)).detach();
  process_state().latest_build = build;
  try {
    wait_for(build);
  } catch (const nb::python_error&) {
    // Otherwise the next kernel would wait behind one that nobody wants.
    if (process_state().toolchain == toolchain) process_state().toolchain.reset();
    toolchain->cache.interrupt();
    toolchain->compiler.interrupt();
    const nb::gil_scoped_release released;
    build.wait_for(interrupt_limit);
    throw;
  }
  return build.get();
}

LocalCode find_or_compile(const Definition& definition) {
  const std::shared_ptr<Toolchain> toolchain = current_toolchain();
  {
    const nb::gil_scoped_release released;
    if (const auto found = toolchain->cache.find(definition.id, definition.packed.body)) {
      return content_of(*found);
    }
  }
  return compile(definition);
}

}  // namespace

LocalCode native_code_of(const Definition& definition) {
  LocalCode code = find_or_compile(definition);
  process_state().origins[definition.id] |= code.compiled;
  return code;
}

const std::map<KernelId, bool>& code_origins() { return process_state().origins; }

}  // namespace kernelcast::python
