#include "kernel_registry/compiler/bind_signature.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/dimensions.hpp"
#include "kernel_registry/extent.hpp"
#include "kernel_registry/padding.hpp"
#include "wire/list.hpp"

namespace kernelcast::compiler {
namespace {

using Argument = compiler_protocol::BindRequest::Argument;
using Op = Term::Op;

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw CompileError(fmt::format(format, std::forward<Args>(args)...));
}

/// Empty on overflow or division by zero.
std::optional<std::int64_t> calculate(std::int64_t left, Op op, std::int64_t right) {
  std::int64_t result = 0;
  bool failed = false;
  if (op == Op::add) {
    failed = __builtin_add_overflow(left, right, &result);
  } else if (op == Op::subtract) {
    failed = __builtin_sub_overflow(left, right, &result);
  } else if (op == Op::multiply || right == -1) {
    failed = __builtin_mul_overflow(left, right, &result);
  } else {
    failed = right == 0;
    if (!failed) result = left / right;
  }
  return failed ? std::nullopt : std::optional(result);
}

bool is_number(std::span<const Term> terms) {
  return terms.size() == 1 && terms[0].op == Op::number;
}

/// The one variable in a folded extent and the value that makes the extent `length`, if only one
/// can. The value is a candidate, which the caller checks.
std::optional<Term> solve(std::span<const Term> terms, std::int64_t& length) {
  if (std::ranges::count(terms, Op::variable, &Term::op) != 1) return std::nullopt;
  while (terms.size() > 1) {
    const Op op = terms.back().op;
    terms = terms.first(terms.size() - 1);
    const bool number_last = terms.back().op == Op::number;
    const std::int64_t number = (number_last ? terms.back() : terms.front()).value;
    terms = terms.subspan(number_last ? 0 : 1, terms.size() - 1);
    std::optional<std::int64_t> inner;
    if (op == Op::add) inner = calculate(length, Op::subtract, number);
    if (op == Op::multiply) inner = calculate(length, Op::divide, number);
    if (op == Op::subtract) inner = calculate(number, number_last ? Op::add : op, length);
    if (!inner) return std::nullopt;
    length = *inner;
  }
  return terms.front();
}

class Binder {
 public:
  explicit Binder(const Signature& signature)
      : old_(signature), known_(variable_count(signature)), gone_(variable_count(signature)) {
    bound_.fates.resize(signature.parameters.size() + signature.returned.size());
  }

  BoundSignature bind(std::span<const Argument> arguments) && {
    for (const Argument& argument : arguments) take(argument);
    // A length that is a variable alone has the first word, as it has in a call.
    for (const Argument& argument : arguments) learn_from(argument, true);
    for (bool learnt = true; learnt;) {
      learnt = false;
      for (const Argument& argument : arguments) learnt = learn_from(argument, false) || learnt;
    }
    for (const Argument& argument : arguments) check_extents(argument);
    renumber();
    return std::move(bound_);
  }

 private:
  struct Fact {
    std::int64_t value;
    std::uint32_t source_slot;
  };

  void take(const Argument& argument) {
    if (argument.slot >= old_.parameters.size()) fail("it has no parameter {}", argument.slot);
    const Parameter& parameter = old_.parameters[argument.slot];
    SlotFate& fate = bound_.fates[argument.slot];
    const bool is_function = parameter.role == Role::function;
    if (!is_function && !is_passed(parameter)) {
      fail("{} can't be bound, since it is {}", parameter.name,
           parameter.role == Role::output ? "an output" : "filled in from an array's length");
    }
    if (gone_[argument.slot] || fate.constant) fail("{} is bound twice", parameter.name);
    if (is_function == argument.callee_body.empty()) {
      fail("{} is {}", parameter.name,
           is_function ? "a function pointer, so it must be bound to a kernel"
                       : "not a function pointer, so it can't be bound to a kernel");
    }
    if (parameter.role == Role::inout && parameter.type.is_string()) {
      fail("{} is a string that the kernel changes, which can't be bound; pass it with each call",
           parameter.name);
    }
    gone_[argument.slot] = parameter.role != Role::inout;
    if (is_function) return;
    fate.constant = value_of(argument, parameter);
    if (parameter.type.rank == 0 && is_integer(parameter.type.element.kind)) {
      known_[argument.slot] = {
          read_integer(parameter.type.element.kind, fate.constant->data.data()), argument.slot};
    }
  }

  static Value value_of(const Argument& argument, const Parameter& parameter) {
    const Type& type = parameter.type;
    std::optional<std::int64_t> size_bytes = type.element.size_bytes;
    for (const std::int64_t extent : argument.extents) {
      if (size_bytes) size_bytes = calculate(*size_bytes, Op::multiply, extent);
      if (extent < 0) size_bytes.reset();
    }
    if (argument.extents.size() != type.rank ||
        std::cmp_not_equal(size_bytes.value_or(-1), argument.elements.size())) {
      fail("{} is {}, but what is bound to it has rank {} and {} bytes", parameter.name,
           describe(type), argument.extents.size(), argument.elements.size());
    }
    Buffer elements(argument.elements.span());
    if (type.is_list()) check_list(type, elements.span());
    Padding(type.element).clear(elements.data(), elements.size());
    return {type.element, argument.extents, Bytes(std::move(elements))};
  }

  /// The extent with what is known put in, and worked out as far as that goes.
  [[nodiscard]] Extent folded(const Parameter& parameter, const Extent& extent) const {
    Extent result;
    for (Term term : extent) {
      if (term.op == Op::variable) {
        if (const auto& fact = known_[term.value]) term = {Op::number, checked(*fact)};
      } else if (term.op != Op::number && result.back().op == Op::number &&
                 result[result.size() - 2].op == Op::number) {
        const auto value = calculate(result[result.size() - 2].value, term.op, result.back().value);
        if (!value) refuse_declared(parameter, extent, "overflows or divides by zero");
        result.resize(result.size() - 2);
        term = {Op::number, *value};
      }
      result.push_back(term);
    }
    return result;
  }

  [[nodiscard]] std::int64_t checked(const Fact& fact) const {
    const Parameter& source = old_.parameters[fact.source_slot];
    if (fact.value < 0 && source.type.rank == 0 && source.type.element.kind == Kind::uint64) {
      fail("{} is {}, which is too large for a length", source.name,
           static_cast<std::uint64_t>(fact.value));
    }
    return fact.value;
  }

  [[nodiscard]] std::int64_t bound_length(const Argument& argument, std::size_t axis) const {
    return length_of(old_.parameters[argument.slot].type,
                     bound_.fates[argument.slot].constant->view(), axis);
  }

  /// Returns whether a dimension became known.
  bool learn_from(const Argument& argument, bool only_lone_variables) {
    const Parameter& parameter = old_.parameters[argument.slot];
    if (parameter.role == Role::function) return false;
    bool learnt = false;
    for (std::size_t axis = 0; axis < parameter.type.rank; ++axis) {
      if (only_lone_variables && !lone_variable(parameter.extents[axis])) continue;
      std::int64_t value = bound_length(argument, axis);
      const auto unknown = solve(folded(parameter, parameter.extents[axis]), value);
      if (!unknown || value < 0) continue;
      const auto variable = static_cast<std::size_t>(unknown->value);
      if (variable < old_.parameters.size()) {
        if (old_.parameters[variable].role != Role::dimension) continue;
        bound_.fates[variable].constant = dimension_of(old_.parameters[variable], value, parameter);
      }
      known_[variable] = {value, argument.slot};
      gone_[variable] = true;
      learnt = true;
    }
    return learnt;
  }

  static Value dimension_of(const Parameter& dimension, std::int64_t value,
                            const Parameter& source) {
    const Element& element = dimension.type.element;
    const auto bytes = std::as_bytes(std::span(&value, 1)).first(element.size_bytes);
    if (read_integer(element.kind, bytes.data()) != value) {
      fail("{} gives {} = {}, which is too large for its type, {}", source.name, dimension.name,
           value, describe(element));
    }
    return {element, {}, Bytes::copy_of(bytes)};
  }

  void check_extents(const Argument& argument) const {
    const Parameter& parameter = old_.parameters[argument.slot];
    if (parameter.role == Role::function) return;
    for (std::size_t axis = 0; axis < parameter.type.rank; ++axis) {
      const Extent& declared = parameter.extents[axis];
      const Extent extent = folded(parameter, declared);
      if (extent.empty() ||
          (is_number(extent) && extent[0].value == bound_length(argument, axis))) {
        continue;
      }
      const auto mismatch = fmt::format(
          "{} is bound to {}, but the kernel takes {}", parameter.name,
          parameter.type.is_list() ? fmt::format("a list of {}", bound_length(argument, 0))
                                   : describe(parameter.type.element, argument.extents),
          describe_declared(old_, parameter));
      if (is_number(extent)) fail("{}{}", mismatch, facts_behind(declared, " and "));
      const auto unknown = std::ranges::find(extent, Op::variable, &Term::op)->value;
      fail("{0}, and that doesn't settle {1}; bind {1} with it, or an array that gives {1}",
           mismatch, name_of_variable(old_, unknown));
    }
  }

  /// Such as "x gives n = 5 and k = 2" after `opening`; empty for a constant.
  [[nodiscard]] std::string facts_behind(const Extent& extent, std::string_view opening) const {
    std::vector<std::string> facts;
    for (const Term& term : extent) {
      if (term.op != Op::variable) continue;
      const auto& fact = known_[term.value];
      if (!fact) continue;
      auto text = fmt::format("{} = {}", name_of_variable(old_, term.value), fact->value);
      if (std::cmp_not_equal(fact->source_slot, term.value)) {
        text = fmt::format("{} gives {}", old_.parameters[fact->source_slot].name, text);
      }
      if (std::ranges::find(facts, text) == facts.end()) facts.push_back(std::move(text));
    }
    return facts.empty() ? "" : fmt::format("{}{}", opening, fmt::join(facts, " and "));
  }

  [[noreturn]] void refuse_declared(const Parameter& parameter, const Extent& extent,
                                    std::string_view fault) const {
    fail("{} is declared as {}, which {}{}", parameter.name, describe_declared(old_, parameter),
         fault, facts_behind(extent, ", since "));
  }

  /// For a parameter or a free variable that stays.
  [[nodiscard]] std::uint32_t new_number(std::int64_t variable) const {
    return static_cast<std::uint32_t>(std::count(gone_.begin(), gone_.begin() + variable, false));
  }

  [[nodiscard]] Parameter remaining(std::size_t slot) const {
    Parameter parameter = old_.parameters[slot];
    const auto& initial = bound_.fates[slot].constant;
    if (initial) parameter.role = Role::output;
    for (std::size_t axis = 0; axis < parameter.extents.size(); ++axis) {
      const Extent& declared = old_.parameters[slot].extents[axis];
      Extent extent = initial ? Extent{{Op::number, initial->extents[axis]}}
                              : folded(old_.parameters[slot], declared);
      if (is_number(extent) && extent[0].value < 0) {
        refuse_declared(old_.parameters[slot], declared,
                        fmt::format("would have a length of {}", extent[0].value));
      }
      for (Term& term : extent) {
        if (term.op == Op::variable) term.value = new_number(term.value);
      }
      parameter.extents[axis] = std::move(extent);
    }
    if (parameter.trim_slot) parameter.trim_slot = bound_.fates[*parameter.trim_slot].slot;
    return parameter;
  }

  void renumber() {
    const std::size_t count = old_.parameters.size();
    std::uint32_t next = 0;
    for (std::size_t slot = 0; slot < bound_.fates.size(); ++slot) {
      if (slot >= count || !gone_[slot]) bound_.fates[slot].slot = next++;
    }
    Signature& signature = bound_.signature;
    signature.returned = old_.returned;
    for (std::size_t variable = 0; variable < gone_.size(); ++variable) {
      if (gone_[variable]) continue;
      if (variable < count) {
        signature.parameters.push_back(remaining(variable));
      } else {
        signature.free_variables.push_back(name_of_variable(old_, variable));
      }
    }
  }

  const Signature& old_;
  std::vector<std::optional<Fact>> known_;  ///< By variable.
  std::vector<bool> gone_;                  ///< By variable.
  BoundSignature bound_;
};

}  // namespace

BoundSignature bind_signature(const Signature& signature, std::span<const Argument> arguments) {
  return Binder(signature).bind(arguments);
}

}  // namespace kernelcast::compiler
