// Works out a call's dimensions from its arguments, and refuses arguments that disagree.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// The value at `data`, of an integer kind. A uint64 beyond int64's range comes out negative.
std::int64_t read_integer(Kind kind, const std::byte* data);

/// Not for use by two threads at once. Allocates nothing for each call.
class Dimensions {
 public:
  /// `signature` outlives this.
  explicit Dimensions(const Signature& signature);

  /// Takes one value for each of `inputs_of(signature)`. Throws an ArgumentError, without the
  /// kernel's name, if extents disagree, a dimension doesn't fit its parameter, or an output's
  /// extent is negative or divides by zero; a LimitError if it overflows.
  void solve(std::span<const ValueView> inputs);

  /// Whether `solve` can fail or find anything. If not, callers may skip it.
  [[nodiscard]] bool matter() const { return !sources_.empty() || !rules_.empty(); }

  /// Whether `solve` reads this input's value: an integer, or a list's count. Of the others it
  /// reads only extents.
  [[nodiscard]] bool reads_value_of(std::size_t input) const;

  /// After `solve`: the value of the dimension parameter in `slot`.
  [[nodiscard]] std::int64_t value_of(std::uint32_t slot) const { return values_[slot]; }

  /// After `solve`: the extents of the output parameter in `slot`, until the next `solve`.
  [[nodiscard]] const std::int64_t* extents_of(std::uint32_t slot) const {
    return extents_.data() + first_extent_[slot];
  }

 private:
  /// Where a variable gets its value: an input's axis, or at rank 0 the input itself.
  struct Source {
    std::size_t variable;
    std::uint32_t slot;
    std::uint32_t axis;
    std::int64_t most;
  };
  /// An extent to evaluate: an input's, which is compared, or an output's, which is kept.
  struct Rule {
    std::uint32_t slot;
    std::uint32_t axis;
  };

  void plan_axis(std::uint32_t slot, std::uint32_t axis);
  [[nodiscard]] const Source* source_of(std::size_t variable) const;
  std::int64_t evaluate(const Rule& rule);

  /// Such as "a gives k = 5 and n = 2"; empty for a constant.
  [[nodiscard]] std::string describe_variables(const Rule& rule) const;
  [[nodiscard]] std::string describe_fault(const Rule& rule, const std::string& fault) const;
  [[noreturn]] void refuse_source(const Source& source, ValueView input) const;
  [[noreturn]] void refuse_input(const Rule& rule, ValueView input) const;
  [[noreturn]] void refuse_extent(const Rule& rule, const std::string& fault) const;

  const Signature* signature_;
  std::vector<std::size_t> input_of_;      ///< By slot.
  std::vector<std::size_t> first_extent_;  ///< By slot: where in `extents_` an output's begin.
  std::size_t input_count_ = 0;
  std::vector<Source> sources_;
  std::vector<Rule> rules_;
  std::vector<std::int64_t> values_;  ///< By variable.
  std::vector<std::int64_t> extents_;
  std::vector<std::int64_t> stack_;
};

}  // namespace kernelcast
