// Lets other Python threads run, and Ctrl-C through, while the client waits.
#pragma once

#include <chrono>
#include <optional>

#include "bindings.hpp"
#include "client/waiting.hpp"

namespace kernelcast::python {

/// Safe in a daemon thread too: see thread_exit.cpp.
using WithoutGil = nb::gil_scoped_release;

/// A `detail::Waiter` for callers that hold the GIL. Throws what a signal's handler raises.
void wait_without_gil(const detail::Attempt& attempt);

/// A `timeout` argument, in seconds or None.
using Timeout = std::optional<double>;

inline std::optional<std::chrono::nanoseconds> limit_of(Timeout timeout) {
  return timeout ? detail::limit_of(std::chrono::duration<double>(*timeout)) : std::nullopt;
}

}  // namespace kernelcast::python
