// Reads what `pack_linked` wrote.
#pragma once

#include <span>
#include <vector>

#include "kernel_registry/signature.hpp"
#include "wire/column.hpp"

namespace kernelcast {

/// One call's arguments, wherever each of them is.
class Unlinked {
 public:
  struct Mark;

  /// As for `call_linked`. Throws a FormatError, an ArgumentError or a LimitError.
  Unlinked(std::span<const Port> inputs, ByteSpan arguments, std::span<const ByteSpan> sequences,
           std::int64_t rows);

  std::vector<ValueView> values;
  std::vector<ColumnView> columns;
  std::vector<std::uint8_t> leading;

 private:
  ValueView follow(const Port& input, const Mark& mark, ByteReader& members, ByteSpan sequence);
  ValueView as_list(const Port& input, const Type& given, ValueView array);
  ValueView as_wanted(const Port& input, std::uint8_t axes, const Type& given, ValueView value);
  /// Never null, since kernels pass even empty arrays to memcpy.
  const std::byte* keep(Bytes copy);

  std::vector<Bytes> copies_;
};

}  // namespace kernelcast
