// Loads a compiled kernel into this process, whichever that is, and calls it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/signature.hpp"
#include "support/bytes.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"

namespace kernelcast {

/// A shared object in this process, with symbols of its own. It is never unloaded.
class LoadedKernel {
 public:
  /// Runs the kernel's static constructors. `code` is a file that holds the shared object. Throws
  /// a CompileError with the dynamic loader's reason.
  explicit LoadedKernel(Descriptor code, abi::AssertionHook on_assertion = nullptr);

  [[nodiscard]] const Signature& signature() const;
  [[nodiscard]] abi::Entry entry() const;
};

struct CallOutcome {
  /// Without the kernel's name, which is a label. If set, the sink is as it was before the call.
  std::optional<Failure> failure;
  /// The time in the kernel's own code, without unpacking arguments or preparing outputs.
  std::int64_t run_ns = 0;
};

/// Calls one kernel again and again, reusing its scratch memory. For one thread at a time.
///
/// `arguments` start at an address aligned to `ByteSink::alignment`, and are never written to.
/// Results are appended to `results` as a packed sequence that begins at its current size, which
/// is a multiple of that alignment. Results over `max_result_bytes` are a failure of kind `limit`.
class Caller {
 public:
  /// `kernel` outlives this.
  Caller(const LoadedKernel& kernel, std::size_t max_result_bytes);
  ~Caller();

  /// One call: a packed value for each input in, a packed value for each result out.
  CallOutcome call(ByteSpan arguments, ByteSink& results);

  /// A call for each of `rows` rows: packed columns in, and dense columns or lists out. If any row
  /// fails, they all do.
  CallOutcome call_rows(ByteSpan arguments, std::int64_t rows, ByteSink& results);
};

}  // namespace kernelcast
