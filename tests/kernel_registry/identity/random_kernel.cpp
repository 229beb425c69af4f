#include "random_kernel.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast::testing {
namespace {

using Op = Expression::Op;
using Number = std::uint32_t;

constexpr Number table_size = 4;

Op random_operation(Dice& dice, std::size_t callees) {
  const Op last = callees > 0 ? Op::call : Op::count;
  return Op(Number(Op::add) + dice.below(Number(last) - Number(Op::add) + 1));
}

Expression random_expression(Dice& dice, int depth, std::size_t variables, std::size_t callees) {
  if (depth == 0 || dice.below(5) == 0) {
    if (dice.below(3) == 0) return {Op::constant, dice.below(1000)};
    return {Op::variable, dice.below(variables)};
  }
  const Op op = random_operation(dice, callees);
  return {op,
          op == Op::call ? dice.below(callees) : 0,
          {random_expression(dice, depth - 1, variables, callees),
           random_expression(dice, depth - 1, variables, callees)}};
}

/// Works a result out without any compiler.
class Interpreter {
 public:
  explicit Interpreter(const RandomKernel& kernel) : kernel_(kernel) {}

  Number call(std::size_t index, Number first, Number second) {
    const RandomFunction& function = kernel_.functions[index];
    std::vector<Number> variables{first, second};
    for (Number round = 0; round < function.rounds; ++round) {
      variables.resize(2);
      for (const auto& local : function.locals) variables.push_back(value_of(local, variables));
      variables[0] += variables.back();
    }
    return variables[0];
  }

 private:
  Number value_of(const Expression& expression, const std::vector<Number>& variables) {
    if (expression.op == Op::constant) return expression.number;
    if (expression.op == Op::variable) return variables[expression.number];
    const Number a = value_of(expression.operands[0], variables);
    const Number b = value_of(expression.operands[1], variables);
    switch (expression.op) {
      case Op::add:
        return a + b;
      case Op::subtract:
        return a - b;
      case Op::multiply:
        return a * b;
      case Op::exclusive_or:
        return a ^ b;
      case Op::choose:
        return a % 2 == 0 ? a : b;
      case Op::look_up:
        return kernel_.table[a % table_size] + b;
      case Op::mix:
        return (a * 3) + static_cast<std::uint16_t>(b);
      case Op::count:
        return (total_ += a) + b;
      default:
        return call(expression.number, a, b);
    }
  }

  const RandomKernel& kernel_;
  Number total_ = 0;
};

/// Writes code in which `$word` stands for a name, and each space for any gap.
class Writer {
 public:
  Writer(const RandomKernel& kernel, Dice dice) : kernel_(kernel), dice_(dice) {}

  KernelText write() {
    const bool in_namespace = is_cpp() && dice_.toss();
    std::string front = "#include <assert.h>\n";
    for (const char* unused : {"stddef.h", "limits.h", "string.h"}) {
      if (dice_.below(3) == 0) front += fmt::format("#include <{}>\n", unused);
    }
    std::string declarations = in_namespace ? "namespace $space { " : "";
    std::vector<std::string> definitions;
    for (std::size_t index = 0; index < kernel_.functions.size(); ++index) {
      const bool is_static = index + 1 < kernel_.functions.size() && dice_.toss();
      declarations += fmt::format("{} unsigned $f{} ( unsigned , unsigned ) ; ",
                                  is_static ? "static" : "", index);
      definitions.push_back(function(index));
    }
    for (Number left = dice_.below(3); left > 0; --left) {
      definitions.push_back(fmt::format(
          "unsigned $unused{} ( unsigned $u ) {{ assert($u); return $f0 ( $u , $total ) ; }} ",
          left));
    }
    shuffle(definitions);
    std::string header = declarations + shared_parts();
    std::string source;
    for (const auto& definition : definitions) (dice_.toss() ? header : source) += definition;
    if (in_namespace) {
      header += "} ";
      source = "namespace $space { " + source + "} ";
    }
    options_.entry = name(fmt::format("f{}", kernel_.functions.size() - 1));
    return {front + "#include \"part.h\"\n" + spell(source), spell(header), options_};
  }

 private:
  [[nodiscard]] bool is_cpp() const { return kernel_.language == Language::cpp; }

  void shuffle(std::vector<std::string>& parts) {
    for (std::size_t left = parts.size(); left > 1; --left) {
      std::swap(parts[left - 1], parts[dice_.below(left)]);
    }
  }

  std::string shared_parts() {
    std::vector<std::string> parts{
        fmt::format("static const unsigned $table [ ] = {{ {} }} ; ",
                    fmt::join(kernel_.table, " , ")),
        dice_.toss() ? "static unsigned $total ; " : "unsigned $total = 0 ; ",
        is_cpp() ? "template < class $T > struct $Pair { $T $wide ; unsigned short $narrow ; "
                   "$T $sum ( ) const { return $wide * 3 + $narrow ; } } ; "
                   "static unsigned $mix ( unsigned $a , unsigned $b ) { "
                   "$Pair < unsigned > $p { $a , ( unsigned short ) $b } ; "
                   "return [ & ] { return $p . $sum ( ) ; } ( ) ; } "
                 : "struct $Pair { unsigned $wide ; unsigned short $narrow ; } ; "
                   "static unsigned $sum ( const struct $Pair * $p ) { "
                   "return $p -> $wide * 3 + $p -> $narrow ; } "
                   "static unsigned $mix ( unsigned $a , unsigned $b ) { "
                   "struct $Pair $p = { $a , ( unsigned short ) $b } ; return $sum ( & $p ) ; } "};
    if (dice_.toss()) parts.emplace_back("struct $Spare { double $d ; } $spare = { 1 } ; ");
    shuffle(parts);
    return std::accumulate(parts.begin(), parts.end(), std::string());
  }

  std::string function(std::size_t index) {
    const RandomFunction& function = kernel_.functions[index];
    statements_.clear();
    temporaries_ = 0;
    std::vector<std::string> locals;
    for (const Expression& local : function.locals) {
      const std::string value = evaluate(local);
      locals.push_back(fmt::format("$v{}", locals.size() + 2));
      statements_ += fmt::format("{} = {} ; ", locals.back(), value);
    }
    const std::string last = locals.back();
    for (int made = 0; made < temporaries_; ++made) locals.push_back(fmt::format("$t{}", made));
    if (dice_.toss()) locals.emplace_back("$idle");
    shuffle(locals);
    return fmt::format(
        "unsigned $f{} ( unsigned $v0 , unsigned $v1 ) {{ unsigned {} ; {} "
        "for ( int $i = 0 ; $i < {} ; ++ $i ) {{ {} $v0 += {} ; }} return $v0 ; }} ",
        index, fmt::join(locals, " , "), function.asserts ? "assert( ( $v0 | 1 ) != 0 ) ;" : "",
        function.rounds, statements_, last);
  }

  /// Each operation is a statement, so that the order of evaluation is fixed.
  std::string evaluate(const Expression& expression) {
    if (expression.op == Op::variable) return fmt::format("$v{}", expression.number);
    if (expression.op == Op::constant) return constant(expression.number);
    static const std::map<Op, const char*> forms{{Op::add, "{0} + {1}"},
                                                 {Op::subtract, "{0} - {1}"},
                                                 {Op::multiply, "{0} * {1}"},
                                                 {Op::exclusive_or, "{0} ^ {1}"},
                                                 {Op::choose, "{0} % 2 == 0 ? {0} : {1}"},
                                                 {Op::look_up, "$table [ {0} % 4 ] + {1}"},
                                                 {Op::mix, "$mix ( {0} , {1} )"},
                                                 {Op::count, "( $total += {0} ) + {1}"},
                                                 {Op::call, "$f{2} ( {0} , {1} )"}};
    const std::string a = evaluate(expression.operands[0]);
    const std::string b = evaluate(expression.operands[1]);
    auto value = fmt::format(fmt::runtime(forms.at(expression.op)), a, b, expression.number);
    if (dice_.toss()) value = "( " + value + " )";
    statements_ += fmt::format("$t{} = {} ; ", temporaries_, value);
    return fmt::format("$t{}", temporaries_++);
  }

  std::string constant(Number number) {
    auto literal = dice_.toss() ? fmt::format("{}u", number) : fmt::format("{:#x}U", number);
    if (dice_.below(4) != 0) return literal;
    auto macro = fmt::format("VALUE_{}", options_.defines.size());
    options_.defines.push_back(macro + '=' + literal);
    return macro;
  }

  const std::string& name(const std::string& word) {
    const auto [place, is_new] = names_.try_emplace(word);
    if (is_new) {
      for (Number left = 1 + dice_.below(8); left > 0; --left)
        place->second += char('a' + dice_.below(26));
      place->second += fmt::format("_n{}", names_.size());
    }
    return place->second;
  }

  std::string spell(const std::string& code) {
    static const std::vector<std::string> gaps{"\n", "\t", "\n\n    ", " /* note */ ",
                                               " // note\n"};
    std::string text;
    for (auto next = code.begin(); next != code.end();) {
      const char letter = *next++;
      if (letter == '$') {
        const auto end =
            std::find_if_not(next, code.end(), [](char c) { return std::isalnum(c) != 0; });
        text += name({std::exchange(next, end), end});
      } else if (letter == ' ' && dice_.below(8) == 0) {
        text += gaps[dice_.below(gaps.size())];
      } else {
        text += letter;
      }
    }
    return text + '\n';
  }

  const RandomKernel& kernel_;
  Dice dice_;
  KernelOptions options_;
  std::map<std::string, std::string> names_;
  std::string statements_;
  int temporaries_ = 0;
};

}  // namespace

RandomKernel RandomKernel::make(Language language, Dice& dice) {
  RandomKernel kernel{language};
  while (kernel.table.size() < table_size) kernel.table.push_back(dice.below(1000));
  for (Number left = 2 + dice.below(3); left > 0; --left) {
    const std::size_t callees = kernel.functions.size();
    RandomFunction function{.rounds = 1 + dice.below(3), .asserts = dice.toss()};
    auto& locals = function.locals;
    for (Number more = 1 + dice.below(2); more > 0; --more) {
      locals.push_back(random_expression(dice, 2, 2 + locals.size(), callees));
    }
    // The last local uses the one before it and the function before this, so little code is dead.
    const auto before = static_cast<Number>(locals.size() + 1);
    locals.push_back({callees > 0 ? Op::call : Op::add,
                      static_cast<Number>(callees > 0 ? callees - 1 : 0),
                      {{Op::variable, before}, random_expression(dice, 1, before, callees)}});
    kernel.functions.push_back(std::move(function));
  }
  return kernel;
}

RandomKernel RandomKernel::edited(Dice& dice) const {
  RandomKernel kernel = *this;
  const std::size_t index = dice.below(functions.size());
  RandomFunction& function = kernel.functions[index];
  Expression* part = &function.locals[dice.below(function.locals.size())];
  while (!part->operands.empty() && dice.below(3) != 0) part = &part->operands[dice.below(2)];

  const Number choice = dice.below(8);
  if (choice == 0) {
    ++kernel.table[dice.below(table_size)];
  } else if (choice == 1) {
    ++function.rounds;
  } else if (part->op == Op::constant) {
    ++part->number;
  } else if (part->op == Op::variable) {
    part->number = part->number == 0 ? 1 : part->number - 1;
  } else if (choice < 4) {
    std::swap(part->operands[0], part->operands[1]);
  } else {
    part->op = random_operation(dice, index);
    part->number = part->op == Op::call ? dice.below(index) : 0;
  }
  return kernel;
}

std::vector<Number> RandomKernel::results(const std::vector<Number>& pairs) const {
  Interpreter interpreter(*this);
  std::vector<Number> results;
  for (std::size_t at = 0; at < pairs.size(); at += 2) {
    results.push_back(interpreter.call(functions.size() - 1, pairs[at], pairs[at + 1]));
  }
  return results;
}

KernelText RandomKernel::write(Dice dice) const { return Writer(*this, dice).write(); }

}  // namespace kernelcast::testing
