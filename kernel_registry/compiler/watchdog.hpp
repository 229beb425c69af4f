// Ends the helper when a request passes a limit, since LLVM can't be stopped any other way.
#pragma once

#include <string_view>
#include <thread>

#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

/// `limit` follows "the compiler passed its limit of ". Allocates nothing.
[[noreturn]] void exit_over_limit(std::string_view limit);

/// Watches the time and this process's memory for as long as it lives. Time for which the process
/// is suspended doesn't count.
class Watchdog {
 public:
  explicit Watchdog(const compiler_protocol::Allowance& allowance);

 private:
  std::jthread thread_;
};

}  // namespace kernelcast::compiler
