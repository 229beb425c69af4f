// Short ways for tests to define a kernel from text.
#pragma once

#include <string>

#include "kernel_registry/compiler_client.hpp"

namespace kernelcast::testing {

class Defining {
 public:
  Definition c(const std::string& code, const KernelOptions& options = {}) {
    return compiler.define(Source::text(code, Language::c), options);
  }
  Definition cpp(const std::string& code, const KernelOptions& options = {}) {
    return compiler.define(Source::text(code, Language::cpp), options);
  }

  CompilerClient compiler;
};

/// The message of the `Expected` that `action` throws, or a note that it threw nothing.
template <class Expected = CompileError, class Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "nothing was thrown";
}

}  // namespace kernelcast::testing
