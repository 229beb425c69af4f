#include "kernel_registry/compiler/call_plan.hpp"

#include <algorithm>
#include <utility>

#include "kernel_registry/compiler/complaints.hpp"
#include "kernel_registry/compiler/parameter_shape.hpp"
#include "kernel_registry/compiler/shape_names.hpp"

namespace kernelcast::compiler {
namespace {

Type type_of(const Declared& declared, std::size_t rank) {
  if (rank == 1 && declared.kind_at_rank_one != declared.element.kind) {
    return Type::of(declared.kind_at_rank_one, 1);
  }
  return {declared.element, static_cast<std::uint32_t>(rank)};
}

class Planner {
 public:
  Planner(Prototype prototype, const std::vector<Shape>& shapes) : shapes_(shapes) {
    plan_.prototype = std::move(prototype);
  }

  CallPlan plan() && {
    check_names();
    for (const auto& returned : plan_.prototype.returned) {
      plan_.signature.returned.push_back(type_of(returned, returned.axes.size()));
    }
    for (const auto& declared : plan_.prototype.parameters) add(declared);
    for (auto& argument : plan_.arguments) {
      if (argument.returned_slot) *argument.returned_slot += count();
    }
    resolve_shape_names(plan_, axes_, shapes_);
    return std::move(plan_);
  }

 private:
  std::vector<Parameter>& parameters() { return plan_.signature.parameters; }
  std::uint32_t count() { return static_cast<std::uint32_t>(parameters().size()); }

  void check_names() const {
    std::vector<std::string> names;
    names.reserve(plan_.prototype.parameters.size());
    for (const auto& declared : plan_.prototype.parameters) names.push_back(declared.name);
    check_shape_names(plan_.prototype.name, names, shapes_);
  }

  void add_non_value(const Declared& declared, bool has_shape) {
    const bool is_function = declared.form == Form::function;
    if (has_shape) {
      fail_in(plan_.prototype.name, "shapes names {} ({}), which is {} and so takes no shape",
              declared.name, declared.spelling,
              is_function ? "a function" : "filled by the setup function");
    }
    ArgumentPlan& argument = plan_.arguments.emplace_back();
    if (!is_function) return;
    argument.slot = count();
    parameters().push_back(
        {.name = declared.name, .role = Role::function, .callee = declared.function.callee});
    axes_.emplace_back();
  }

  void check_list_shape(const Declared& list, const Shape& shape) const {
    const bool is_input = shape.direction.value_or(Role::input) == Role::input;
    if (shape.axes && shape.axes->size() != 1) {
      fail_in(plan_.prototype.name,
              "{0} ({1}) is a list, whose one extent is the number of its items, as in \"{0}[n]\"",
              list.name, list.spelling);
    }
    if (!is_input && (shape.axes || !shape.trim.empty())) {
      fail_in(plan_.prototype.name,
              "{} ({}) is a list that is returned, so it takes no length from shapes", list.name,
              list.spelling);
    }
    if (has_output_ && !is_input) {
      fail_in(
          plan_.prototype.name,
          "the list {} ({}) must come before the outputs that have shapes; move it, or return it",
          list.name, list.spelling);
    }
  }

  void add(const Declared& declared) {
    const auto found = std::ranges::find(shapes_, declared.name, &Shape::name);
    if (declared.form == Form::function || declared.form == Form::state) {
      add_non_value(declared, found != shapes_.end());
      return;
    }
    const Shape shape = found != shapes_.end() ? *found : Shape{};
    Parameter parameter{.name = declared.name, .role = role_of(plan_.prototype, declared, shape)};
    if (declared.is_list()) check_list_shape(declared, shape);
    auto axes = axes_of(plan_.prototype, declared, shape);
    parameter.type = type_of(declared, axes.size());
    ArgumentPlan& argument = plan_.arguments.emplace_back();

    // Returned values come before outputs in the result, so none may follow an output.
    const bool resizable =
        owns_elements(declared.form) && shape.trim.empty() && !has_output_ &&
        (parameter.role == Role::inout || (parameter.role == Role::output && any_unknown(axes)));
    if (resizable) {
      argument.returned_slot = plan_.signature.returned.size();
      plan_.signature.returned.push_back(parameter.type);
      if (std::exchange(parameter.role, Role::input) == Role::output) return;
    }
    check_axes(plan_.prototype, declared, parameter, axes);
    if (auto warning = warning_if_overridden(plan_.prototype, declared, axes)) {
      plan_.warnings.push_back(std::move(*warning));
    }
    has_output_ = has_output_ || parameter.role != Role::input;
    argument.slot = count();
    parameters().push_back(std::move(parameter));
    axes_.push_back(std::move(axes));
  }

  const std::vector<Shape>& shapes_;
  CallPlan plan_;
  std::vector<std::vector<Formula>> axes_;  ///< For each of the signature's parameters.
  bool has_output_ = false;
};

}  // namespace

CallPlan plan_call(Prototype prototype, const std::vector<Shape>& shapes) {
  return Planner(std::move(prototype), shapes).plan();
}

}  // namespace kernelcast::compiler
