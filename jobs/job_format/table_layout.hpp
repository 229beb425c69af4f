// How a job's table was understood when it was submitted, so that no later release has to guess.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast::jobs {

struct TableLayout {
  /// A column that the kernel reads.
  struct Source {
    std::uint64_t column = 0;
    std::uint64_t input = 0;
    std::optional<std::uint32_t> field_offset_bytes;  ///< If it is one field of that input.
    auto fields() { return std::tie(column, input, field_offset_bytes); }
  };

  std::uint8_t delimiter = ',';
  std::uint64_t header_row = 0;
  std::vector<std::string> header;
  bool decimal_comma = false;
  std::vector<Source> sources;
  auto fields() { return std::tie(delimiter, header_row, header, decimal_comma, sources); }
};

Bytes pack_layout(const TableLayout& layout);
/// Throws FormatError.
TableLayout unpack_layout(ByteSpan bytes);

}  // namespace kernelcast::jobs
