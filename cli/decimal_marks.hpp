// Decides what the points and commas in a table's numbers mean.
//
// Most numbers show it themselves: 1,5 and 1.234,5 and 1,234,567. One such as 1,234 doesn't, and is
// read only if the table's other numbers settle it.
#pragma once

#include <string>
#include <string_view>

namespace kernelcast::cli {

class DecimalMarks {
 public:
  /// `delimiter` is the table's. Semicolons are a reason to doubt that 1.234 has a decimal point.
  explicit DecimalMarks(char delimiter) : delimiter_(delimiter) {}

  /// Learns from one number. Call it for all of them before `plain`.
  void observe(std::string_view number);

  /// The number with a decimal point and no grouping, perhaps in `scratch`. What is no number is
  /// returned as it is. Throws an ArgumentError if it is ambiguous.
  std::string_view plain(std::string_view number, bool for_integer, std::string& scratch) const;

  [[nodiscard]] bool uses_decimal_comma() const { return comma_.decimal && !point_.decimal; }

 private:
  /// What a mark has been seen to do.
  struct Uses {
    bool decimal = false;
    bool grouping = false;
  };

  [[nodiscard]] bool is_decimal(char mark, std::string_view number, bool for_integer) const;

  char delimiter_;
  Uses point_;
  Uses comma_;
};

}  // namespace kernelcast::cli
