// Lets other Python threads run, and Ctrl-C through, while the client waits.
#pragma once

#include <chrono>
#include <optional>

#include "bindings.hpp"
#include "client/waiting.hpp"

namespace kernelcast::python {

/// Unlike nanobind's own, this is safe in a daemon thread while the interpreter ends.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_;
};

/// For a thread that Python is ending by unwinding it. It has no GIL, which our frames would need.
[[noreturn]] void sleep_until_exit();

/// A `detail::Waiter` for callers that hold the GIL. Throws what a signal's handler raises.
void wait_without_gil(const detail::Attempt& attempt);

/// A `timeout` argument, in seconds or None.
using Timeout = std::optional<double>;

inline std::optional<std::chrono::nanoseconds> limit_of(Timeout timeout) {
  return timeout ? detail::limit_of(std::chrono::duration<double>(*timeout)) : std::nullopt;
}

}  // namespace kernelcast::python
