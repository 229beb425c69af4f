// Asks the compile helper, the one program that links LLVM, to do its jobs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include <sys/types.h>

#include <kernelcast/source.hpp>

#include "kernel_registry/binding.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/requirements.hpp"

namespace kernelcast {

namespace compiler_protocol {
struct DefineRequest;
struct Reply;
}  // namespace compiler_protocol

/// Reads the source's files. Throws an ArgumentError for one that can't be read or has an unknown
/// ending.
compiler_protocol::DefineRequest request_for(const Source& source, const KernelOptions& options);

/// The compiler could not finish for a reason that may not recur: it was killed, say, or could not
/// be started. A plain CompileError would happen again.
class CompilerInterrupted : public CompileError {
 public:
  using CompileError::CompileError;
};

/// Starts a helper process at first use and keeps it warm. A helper that dies is replaced at the
/// next call, and a helper ends as soon as its owner's process does. Safe to use from many threads;
/// calls take turns. Each throws a LimitError for passing one of kernel_registry/limits.hpp.
class CompilerClient {
 public:
  CompilerClient();
  ~CompilerClient();

  /// Runs the front end. Throws a CompileError with Clang's diagnostics or the culprit's name, and
  /// an ArgumentError for a file that can't be read or has an unknown ending. Warnings are logged.
  Definition define(const Source& source, const KernelOptions& options);

  /// The same for a source that is read already. The reply's warnings are left to the caller.
  compiler_protocol::Reply run_front_end(const compiler_protocol::DefineRequest& request);

  /// For a front end that writes the row function itself, in the first of `modules`. They are LLVM
  /// text or bitcode, and the others are linked in as far as they are reached. Throws CompileError.
  Definition define_rows(const std::string& name, const Signature& signature,
                         std::vector<Bytes> modules, const Requirements& requirements);

  /// A new kernel with these compiled in. Throws a CompileError for one that doesn't fit.
  Definition bind(const Definition& kernel, std::span<const Binding> bindings);

  /// Optimises a definition's body and links it, giving the bytes of a shared object. `cpu` is a
  /// level such as "x86-64-v3", or empty for this host's own CPU. Throws CompileError.
  Bytes build(const Bytes& body, const std::string& cpu);

  /// Ends the call under way and every later one with CompilerInterrupted. For shutting down.
  void interrupt();

  /// The helper, if there is one now; it leads a process group. May be called during another call.
  [[nodiscard]] std::optional<pid_t> helper_pid() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelcast
