#include "kernel_registry/dimensions.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/extent.hpp"
#include "wire/list.hpp"

namespace kernelcast {
namespace {

constexpr std::int64_t max_int64 = std::numeric_limits<std::int64_t>::max();

template <class T>
std::int64_t read_as(const std::byte* data) {
  T value;
  std::memcpy(&value, data, sizeof value);
  return static_cast<std::int64_t>(value);
}

std::int64_t largest_of(const Element& integer) {
  const std::uint32_t bits = (8 * integer.size_bytes) - (is_signed(integer.kind) ? 1 : 0);
  return bits >= 63 ? max_int64 : (std::int64_t{1} << bits) - 1;
}

/// False on overflow. Division rounds towards zero, as it does in the kernel's own code.
bool apply(Term::Op op, std::int64_t& left, std::int64_t right) {
  if (op == Term::Op::add) return !__builtin_add_overflow(left, right, &left);
  if (op == Term::Op::subtract) return !__builtin_sub_overflow(left, right, &left);
  if (op == Term::Op::multiply) return !__builtin_mul_overflow(left, right, &left);
  if (right == -1) return !__builtin_sub_overflow(0, left, &left);
  left /= right;
  return true;
}

std::string describe_argument(const Parameter& parameter, ValueView input) {
  if (parameter.type.is_list()) {
    return fmt::format("argument {} is a list of {}", parameter.name,
                       length_of(parameter.type, input, 0));
  }
  return fmt::format("argument {} is {}[{}]", parameter.name, describe(parameter.type.element),
                     fmt::join(input.extents, input.extents + parameter.type.rank, ","));
}

}  // namespace

std::int64_t read_integer(Kind kind, const std::byte* data) {
  switch (kind) {
    case Kind::int8:
      return read_as<std::int8_t>(data);
    case Kind::int16:
      return read_as<std::int16_t>(data);
    case Kind::int32:
      return read_as<std::int32_t>(data);
    case Kind::uint8:
      return read_as<std::uint8_t>(data);
    case Kind::uint16:
      return read_as<std::uint16_t>(data);
    case Kind::uint32:
      return read_as<std::uint32_t>(data);
    default:
      return read_as<std::int64_t>(data);
  }
}

Dimensions::Dimensions(const Signature& signature)
    : signature_(&signature), values_(variable_count(signature)) {
  for (const Parameter& parameter : signature.parameters) {
    input_of_.push_back(input_count_);
    first_extent_.push_back(extents_.size());
    if (is_passed(parameter)) {
      ++input_count_;
    } else {
      extents_.resize(extents_.size() + parameter.type.rank);
    }
  }
  // Inputs first: where they disagree, an output that makes no sense is only the effect.
  for (const bool passed : {true, false}) {
    for (std::uint32_t slot = 0; slot < signature.parameters.size(); ++slot) {
      const Parameter& parameter = signature.parameters[slot];
      if (is_passed(parameter) != passed) continue;
      for (std::uint32_t axis = 0; axis < parameter.type.rank; ++axis) plan_axis(slot, axis);
    }
  }
}

void Dimensions::plan_axis(std::uint32_t slot, std::uint32_t axis) {
  const auto& parameters = signature_->parameters;
  const Extent& extent = parameters[slot].extents[axis];
  for (const Term& term : extent) {
    const auto variable = static_cast<std::size_t>(term.value);
    if (term.op != Term::Op::variable || source_of(variable) != nullptr) continue;
    const bool is_free = variable >= parameters.size();
    if (!is_free && is_passed(parameters[variable])) {
      sources_.push_back({variable, static_cast<std::uint32_t>(variable), 0, max_int64});
    } else if (extent.size() == 1 && is_passed(parameters[slot])) {
      const auto most = is_free ? max_int64 : largest_of(parameters[variable].type.element);
      sources_.push_back({variable, slot, axis, most});
      return;
    }
  }
  if (!extent.empty()) rules_.push_back({slot, axis});
  stack_.resize(std::max(stack_.size(), extent.size()));
}

const Dimensions::Source* Dimensions::source_of(std::size_t variable) const {
  const auto found = std::ranges::find(sources_, variable, &Source::variable);
  return found == sources_.end() ? nullptr : &*found;
}

bool Dimensions::reads_value_of(std::size_t input) const {
  const auto is_this_list = [&](std::uint32_t slot) {
    return input_of_[slot] == input && signature_->parameters[slot].type.is_list();
  };
  return std::ranges::any_of(rules_, is_this_list, &Rule::slot) ||
         std::ranges::any_of(sources_, [&](const Source& source) {
           return is_this_list(source.slot) ||
                  (source.variable == source.slot && input_of_[source.slot] == input);
         });
}

void Dimensions::solve(std::span<const ValueView> inputs) {
  if (inputs.size() != input_count_) {
    throw ArgumentError(fmt::format("the kernel takes {} argument{}, but got {}", input_count_,
                                    input_count_ == 1 ? "" : "s", inputs.size()));
  }
  const auto& parameters = signature_->parameters;
  for (const Source& source : sources_) {
    const ValueView input = inputs[input_of_[source.slot]];
    const Type& type = parameters[source.slot].type;
    const std::int64_t value = type.rank == 0 ? read_integer(type.element.kind, input.data)
                                              : length_of(type, input, source.axis);
    const bool wrapped = value < 0 && type.element.kind == Kind::uint64;
    if (value > source.most || wrapped) refuse_source(source, input);
    values_[source.variable] = value;
  }
  for (const Rule& rule : rules_) {
    const std::int64_t length = evaluate(rule);
    if (is_passed(parameters[rule.slot])) {
      const ValueView input = inputs[input_of_[rule.slot]];
      if (length_of(parameters[rule.slot].type, input, rule.axis) != length)
        refuse_input(rule, input);
    } else {
      if (length < 0) refuse_extent(rule, fmt::format("would have a length of {}", length));
      extents_[first_extent_[rule.slot] + rule.axis] = length;
    }
  }
}

std::int64_t Dimensions::evaluate(const Rule& rule) {
  std::size_t depth = 0;
  for (const Term& term : signature_->parameters[rule.slot].extents[rule.axis]) {
    if (term.op == Term::Op::number) {
      stack_[depth++] = term.value;
    } else if (term.op == Term::Op::variable) {
      stack_[depth++] = values_[static_cast<std::size_t>(term.value)];
    } else {
      const std::int64_t right = stack_[--depth];
      if (term.op == Term::Op::divide && right == 0) refuse_extent(rule, "divides by zero");
      if (!apply(term.op, stack_[depth - 1], right)) {
        throw LimitError(describe_fault(rule, "overflows 64 bits"));
      }
    }
  }
  return stack_.front();
}

std::string Dimensions::describe_variables(const Rule& rule) const {
  std::vector<std::string> facts;
  for (const Term& term : signature_->parameters[rule.slot].extents[rule.axis]) {
    if (term.op != Term::Op::variable) continue;
    const Source& source = *source_of(static_cast<std::size_t>(term.value));
    auto fact = fmt::format("{} = {}", name_of_variable(*signature_, source.variable),
                            values_[source.variable]);
    if (source.variable != source.slot) {
      fact = fmt::format("{} gives {}", signature_->parameters[source.slot].name, fact);
    }
    if (std::ranges::find(facts, fact) == facts.end()) facts.push_back(std::move(fact));
  }
  return fmt::format("{}", fmt::join(facts, " and "));
}

void Dimensions::refuse_source(const Source& source, ValueView input) const {
  const Parameter& parameter = signature_->parameters[source.slot];
  if (parameter.type.rank == 0) {
    const auto value = static_cast<std::uint64_t>(read_integer(Kind::uint64, input.data));
    throw ArgumentError(
        fmt::format("argument {} is {}, which is too large for a length", parameter.name, value));
  }
  const Parameter& dimension = signature_->parameters[source.variable];
  throw ArgumentError(fmt::format("{}, but its length goes in {}, whose type {} holds at most {}",
                                  describe_argument(parameter, input), dimension.name,
                                  describe(dimension.type), source.most));
}

void Dimensions::refuse_input(const Rule& rule, ValueView input) const {
  const Parameter& parameter = signature_->parameters[rule.slot];
  const std::string facts = describe_variables(rule);
  throw ArgumentError(
      fmt::format("{}, but the kernel takes {}{}{}", describe_argument(parameter, input),
                  describe_declared(*signature_, parameter), facts.empty() ? "" : " and ", facts));
}

void Dimensions::refuse_extent(const Rule& rule, const std::string& fault) const {
  throw ArgumentError(describe_fault(rule, fault));
}

std::string Dimensions::describe_fault(const Rule& rule, const std::string& fault) const {
  const Parameter& parameter = signature_->parameters[rule.slot];
  const std::string facts = describe_variables(rule);
  return fmt::format("{} {} is declared as {}, which {}{}{}",
                     is_passed(parameter) ? "argument" : "output", parameter.name,
                     describe_declared(*signature_, parameter), fault,
                     facts.empty() ? "" : ", since ", facts);
}

}  // namespace kernelcast
