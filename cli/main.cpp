// The `kernelcast` program, and the exit status for each error.
#include <algorithm>

#include <kernelcast/error.hpp>

#include "cli/command_line.hpp"
#include "cli/output.hpp"

namespace kernelcast::cli {
namespace {

template <class... Errors>
bool is_any_of(const std::exception& error) {
  return (... || (dynamic_cast<const Errors*>(&error) != nullptr));
}

Exit exit_for(const std::exception& error) {
  if (is_any_of<ClusterError>(error)) return Exit::unreachable;
  if (is_any_of<CompileError, KernelError, KernelCrashed, TaskTimeout, Cancelled>(error)) {
    return Exit::failed;
  }
  return is_any_of<Error>(error) ? Exit::wrong_use : Exit::failed;
}

}  // namespace
}  // namespace kernelcast::cli

int main(int argc, char** argv) {
  using namespace kernelcast::cli;
  prepare_streams();
  try {
    return static_cast<int>(run_command_line({argv + std::min(argc, 1), argv + argc}));
  } catch (const std::exception& error) {
    say(is_any_of<std::bad_alloc>(error) ? "there is not enough memory" : error.what());
    return static_cast<int>(exit_for(error));
  }
}
