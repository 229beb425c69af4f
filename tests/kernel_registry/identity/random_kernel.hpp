// Random kernels: what one computes, edits to that, and the many ways to write it as C or C++.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>

namespace kernelcast::testing {

/// Gives the same choices from one seed with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(engine_() % limit); }
  bool toss() { return below(2) == 0; }

 private:
  std::mt19937_64 engine_;
};

/// Unsigned arithmetic, so that every edit still has a defined result.
struct Expression {
  enum class Op : std::uint8_t {
    constant,
    variable,  ///< Two parameters, then the locals before it.
    add,
    subtract,
    multiply,
    exclusive_or,
    choose,   ///< The first operand if that is even, else the second.
    look_up,  ///< The table's element at the first operand, plus the second.
    mix,      ///< Through a struct.
    count,    ///< Adds the first operand to a global, and gives that plus the second.
    call,     ///< Of an earlier function.
  };
  Op op = Op::constant;
  std::uint32_t number = 0;
  std::vector<Expression> operands;
};

struct RandomFunction {
  std::vector<Expression> locals;  ///< The last is returned.
  std::uint32_t rounds = 1;        ///< Of a loop around the locals' assignments.
  bool asserts = false;
};

struct KernelText {
  std::string source;  ///< It includes "part.h".
  std::string header;
  KernelOptions options;
};

/// Its entry is the last function, and takes two `unsigned`.
struct RandomKernel {
  static RandomKernel make(Language language, Dice& dice);

  /// With one small edit, which is likely to change the result.
  [[nodiscard]] RandomKernel edited(Dice& dice) const;

  /// What successive calls with these pairs return.
  [[nodiscard]] std::vector<std::uint32_t> results(const std::vector<std::uint32_t>& pairs) const;

  /// The dice choose all that has no meaning: names, layout, comments, order and unused code.
  [[nodiscard]] KernelText write(Dice dice) const;

  Language language = Language::c;
  std::vector<std::uint32_t> table;
  std::vector<RandomFunction> functions;
};

}  // namespace kernelcast::testing
