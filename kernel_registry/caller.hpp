// Calls a loaded kernel with packed arguments, and packs its results.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernel_registry/handed_array.hpp"
#include "support/bytes.hpp"
#include "support/failure.hpp"
#include "wire/column.hpp"

namespace kernelcast {

class LoadedKernel;

struct CallOutcome {
  /// Without the kernel's name, which is a label. If set, the sink is as it was before the call.
  std::optional<Failure> failure;
  /// The time in the kernel's own code, without unpacking arguments, preparing outputs or copying
  /// large results.
  std::int64_t run_ns = 0;
};

/// Calls one kernel again and again, reusing its scratch memory. For one thread at a time.
///
/// `arguments` start at an address aligned to `ByteSink::alignment`, end with the last value, and
/// are never written to. Results are appended to `results` as a packed sequence that begins at its
/// current size, which is a multiple of that alignment. Results over `max_result_bytes` are a
/// failure of kind `limit`, and so is a trimmed output whose capacity is.
class Caller {
 public:
  /// `kernel` outlives this.
  Caller(const LoadedKernel& kernel, std::size_t max_result_bytes);
  Caller(Caller&& other) noexcept;
  Caller& operator=(Caller&& other) noexcept;
  ~Caller();

  /// One call: a packed value for each input in, a packed value for each result out.
  CallOutcome call(ByteSpan arguments, ByteSink& results);

  /// Likewise, for arguments that stay where they are. Each is aligned for its element, and a
  /// string is followed by a NUL. With `handed`, which is empty, an array whose memory the kernel
  /// offers is put there, and an empty array stands for it in `results`.
  CallOutcome call_unpacked(std::span<const ValueView> arguments, ByteSink& results,
                            std::vector<HandedArray>* handed = nullptr);

  /// One call in which inputs may have extra leading axes. `leading` counts them for each input,
  /// and the extents of each argument begin with them. Those axes broadcast as NumPy's do, the
  /// kernel runs once for each position, and every result gets the broadcast shape before its own
  /// axes. Strings and bytes have no such axes, as arguments or as results, and the arrays that a
  /// kernel returns must agree in shape.
  CallOutcome call_broadcast(std::span<const ValueView> arguments,
                             std::span<const std::uint8_t> leading, ByteSink& results);
  /// Likewise, packed: a byte of `leading` for each input, then the values at their full ranks.
  CallOutcome call_broadcast(ByteSpan arguments, ByteSink& results);

  /// A call for each of `rows` rows, at least one: packed columns in, and dense columns or lists
  /// out. If any row fails, they all do.
  CallOutcome call_rows(ByteSpan arguments, std::int64_t rows, ByteSink& results);
  /// Likewise, for columns that stay where they are.
  CallOutcome call_columns(std::span<const ColumnView> columns, std::int64_t rows,
                           ByteSink& results);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kernelcast
