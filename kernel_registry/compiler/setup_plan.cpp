#include "kernel_registry/compiler/setup_plan.hpp"

#include <algorithm>
#include <string_view>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/extent.hpp"

namespace kernelcast::compiler {
namespace {

constexpr const char* setup_prefix = "setup_";

const Declared* parameter_named(const Prototype& prototype, const std::string& name) {
  const auto found = std::ranges::find(prototype.parameters, name, &Declared::name);
  return found == prototype.parameters.end() ? nullptr : &*found;
}

const Shape* shape_named(const std::vector<Shape>& shapes, const std::string& name) {
  const auto found = std::ranges::find(shapes, name, &Shape::name);
  return found == shapes.end() ? nullptr : &*found;
}

bool takes_shape(const Declared* declared) {
  return declared != nullptr && (declared->writable || !declared->axes.empty());
}

bool is_argument(const Parameter& parameter) {
  return is_passed(parameter) || parameter.role == Role::function;
}

/// Adds `step` to each variable from `first` on.
void shift_variables(Signature& signature, std::size_t first, std::size_t step) {
  for (Parameter& parameter : signature.parameters) {
    for (Extent& extent : parameter.extents) {
      for (Term& term : extent) {
        if (term.op == Term::Op::variable && static_cast<std::size_t>(term.value) >= first) {
          term.value += static_cast<std::int64_t>(step);
        }
      }
    }
  }
}

/// Moves whatever is numbered after the parameters, to leave room for `count` more of them.
void make_room(CallPlan& plan, std::uint32_t count) {
  const std::size_t own = plan.signature.parameters.size();
  shift_variables(plan.signature, own, count);
  for (Parameter& parameter : plan.signature.parameters) {
    if (parameter.trim_slot && *parameter.trim_slot >= own) *parameter.trim_slot += count;
  }
  for (ArgumentPlan& argument : plan.arguments) {
    if (argument.returned_slot) *argument.returned_slot += count;
  }
}

}  // namespace

SharedShapes share_shapes(const std::vector<Shape>& shapes, const Prototype& entry,
                          const Prototype& setup) {
  SharedShapes shared{.entry = shapes};
  for (const Declared& declared : setup.parameters) {
    const std::string prefixed = setup_prefix + declared.name;
    const bool prefix_is_free =
        parameter_named(entry, prefixed) == nullptr && parameter_named(setup, prefixed) == nullptr;
    const Shape* given = prefix_is_free ? shape_named(shapes, prefixed) : nullptr;
    if (given == nullptr) given = shape_named(shapes, declared.name);
    if (given != nullptr) {
      const Declared* rival = parameter_named(entry, given->name);
      if (rival != nullptr && !takes_shape(&declared)) {
        given = nullptr;
      } else if (!takes_shape(rival)) {
        std::erase_if(shared.entry, [&](const Shape& shape) { return shape.name == given->name; });
      }
    }
    if (given == nullptr && !declared.writable) continue;
    Shape& shape = shared.setup.emplace_back(given != nullptr ? *given : Shape{});
    shape.name = declared.name;
    if (shape.direction.value_or(Role::input) != Role::input) {
      throw CompileError(fmt::format(
          "{0}: a setup function has only inputs, but shapes makes {1} an output; if that is meant "
          "for the entry's {1}, give this one a shape of its own as {2}",
          setup.name, declared.name, prefixed));
    }
    shape.direction = Role::input;
  }
  return shared;
}

void join_plans(CallPlan& entry, CallPlan& setup) {
  Signature& joined = entry.signature;
  const auto first = static_cast<std::uint32_t>(joined.parameters.size());
  const auto count = static_cast<std::uint32_t>(setup.signature.parameters.size());
  make_room(entry, count);
  shift_variables(setup.signature, count, joined.free_variables.size());
  shift_variables(setup.signature, 0, first);
  for (ArgumentPlan& argument : setup.arguments) {
    if (argument.slot) *argument.slot += first;
  }
  for (Parameter& parameter : setup.signature.parameters) {
    const auto clashes = [&](const Parameter& other) {
      return is_argument(parameter) && is_argument(other) && other.name == parameter.name;
    };
    while (std::ranges::any_of(joined.parameters, clashes)) parameter.name.insert(0, setup_prefix);
    parameter.of_setup = true;
    joined.parameters.push_back(std::move(parameter));
  }
  for (const auto& name : setup.signature.free_variables) joined.free_variables.push_back(name);
  for (const auto& warning : setup.warnings) entry.warnings.push_back(warning);
  setup.signature = joined;
}

}  // namespace kernelcast::compiler
