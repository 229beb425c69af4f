#include "kernel_registry/extent.hpp"

#include <cstdint>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast {
namespace {

enum class Binding : std::uint8_t { sum, product, atom };

struct Phrase {
  std::string text;
  Binding binding = Binding::atom;

  [[nodiscard]] std::string wrapped_if(bool wrap) const { return wrap ? "(" + text + ")" : text; }
};

Phrase combine(const Phrase& left, Term::Op op, const Phrase& right) {
  constexpr std::string_view signs = "+-*/";
  const char sign = signs[static_cast<std::size_t>(op) - static_cast<std::size_t>(Term::Op::add)];
  const Binding binding = op <= Term::Op::subtract ? Binding::sum : Binding::product;
  return {
      left.wrapped_if(left.binding < binding) + sign + right.wrapped_if(right.binding <= binding),
      binding};
}

}  // namespace

const std::string& name_of_variable(const Signature& signature, std::size_t variable) {
  const std::size_t count = signature.parameters.size();
  return variable < count ? signature.parameters[variable].name
                          : signature.free_variables[variable - count];
}

std::string describe_extent(const Signature& signature, const Extent& extent) {
  std::vector<Phrase> stack;
  for (const Term& term : extent) {
    if (term.op == Term::Op::number) {
      stack.push_back({std::to_string(term.value), term.value < 0 ? Binding::sum : Binding::atom});
    } else if (term.op == Term::Op::variable) {
      stack.push_back({name_of_variable(signature, static_cast<std::size_t>(term.value))});
    } else {
      const Phrase right = std::move(stack.back());
      stack.pop_back();
      stack.back() = combine(stack.back(), term.op, right);
    }
  }
  return stack.empty() ? ":" : stack.back().text;
}

std::string describe_declared(const Signature& signature, const Parameter& parameter) {
  std::vector<std::string> axes;
  axes.reserve(parameter.extents.size());
  for (const Extent& extent : parameter.extents) axes.push_back(describe_extent(signature, extent));
  const std::string element = describe(parameter.type.element);
  if (parameter.type.is_list()) {
    const std::string count = parameter.extents[0].empty() ? "" : axes[0] + " ";
    return fmt::format("list of {}{}", count, describe(parameter.type.item()));
  }
  return axes.empty() ? element : fmt::format("{}[{}]", element, fmt::join(axes, ","));
}

}  // namespace kernelcast
