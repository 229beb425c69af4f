// Calls whose arguments are partly other tasks' results, or values that were put.
//
// A task with references to inputs has its arguments in this form, whatever its rows are.
#pragma once

#include <span>
#include <variant>

#include "kernel_registry/caller.hpp"
#include "kernel_registry/signature.hpp"
#include "wire/column.hpp"

namespace kernelcast {

/// One member of a packed sequence that travels apart from the task.
struct Link {
  std::span<const Type> members;  ///< The sequence's types, at their full ranks.
  std::uint32_t member = 0;
};

struct LinkedArgument {
  /// Columns only in a map's piece, where a link goes whole to every row.
  std::variant<ValueView, ColumnView, Link> value;
  std::uint8_t leading = 0;  ///< Its extra axes, which broadcast.
};

/// How many extra axes a value of the type `given` has as this input. Numbers convert by NumPy's
/// "safe" rule; a single integer converts to any integer type that it turns out to fit, and a
/// single real number rounds. Records' fields match by name, or by layout if they have
/// none. Throws an ArgumentError, without the kernel's name.
std::uint8_t check_link(const Port& input, const Type& given, bool broadcasts);

/// `rows` is 0 for one call, broadcast or not, and otherwise a piece's rows.
void pack_linked(ByteSink& sink, std::span<const Port> inputs,
                 std::span<const LinkedArgument> arguments, std::int64_t rows);

/// `values` has a packed sequence for each link, in the inputs' order, aligned as arguments are.
/// Those that need no conversion are used where they are. Otherwise as the Caller's own calls.
CallOutcome call_linked(Caller& caller, std::span<const Port> inputs, ByteSpan arguments,
                        std::span<const ByteSpan> values, std::int64_t rows, ByteSink& results);

}  // namespace kernelcast
