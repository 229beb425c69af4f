#include "kernel_registry/compiler/call_plan.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {
namespace {

Type type_of(const Declared& declared, std::size_t rank) {
  if (rank == 1 && declared.kind_at_rank_one != declared.element.kind) {
    return Type::of(declared.kind_at_rank_one, 1);
  }
  return {declared.element, static_cast<std::uint32_t>(rank)};
}

bool is_one_integer(const Type& type) { return type.rank == 0 && is_integer(type.element.kind); }

bool any_unknown(const std::vector<Formula>& axes) {
  return std::ranges::any_of(axes, &Formula::empty);
}

bool is_name_alone(const Formula& formula) {
  return formula.size() == 1 && formula[0].op == Term::Op::variable;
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
    for (std::uint32_t slot = 0; slot < count(); ++slot) find_dimensions(slot);
    for (std::uint32_t slot = 0; slot < count(); ++slot) resolve_extents(slot);
    for (const auto& shape : shapes_) {
      if (!shape.trim.empty()) resolve_trim(shape);
    }
    for (const auto& name : plan_.signature.free_variables) warn_if_unknowable(name);
    return std::move(plan_);
  }

 private:
  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    throw CompileError(fmt::format("{}: {}", plan_.prototype.name,
                                   fmt::format(format, std::forward<Args>(args)...)));
  }

  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    plan_.warnings.push_back(fmt::format("{}: {}", plan_.prototype.name,
                                         fmt::format(format, std::forward<Args>(args)...)));
  }

  std::vector<Parameter>& parameters() { return plan_.signature.parameters; }
  std::uint32_t count() { return static_cast<std::uint32_t>(parameters().size()); }

  std::optional<std::uint32_t> slot_named(const std::string& name) {
    const auto found = std::ranges::find(parameters(), name, &Parameter::name);
    if (found == parameters().end()) return std::nullopt;
    return static_cast<std::uint32_t>(found - parameters().begin());
  }

  void check_names() const {
    std::vector<std::string> names;
    names.reserve(plan_.prototype.parameters.size());
    for (const auto& declared : plan_.prototype.parameters) names.push_back(declared.name);
    for (const auto& shape : shapes_) {
      if (std::ranges::find(names, shape.name) != names.end()) continue;
      if (names.empty()) fail("shapes names {}, but the function has no parameters", shape.name);
      fail("shapes names {}, which is not a parameter; the parameters are {}", shape.name,
           fmt::join(names, ", "));
    }
  }

  /// How `shapes` might give this parameter's extents, as in "x[n]".
  [[nodiscard]] std::string example(const Declared& declared) const {
    if (!any_unknown(declared.axes)) return declared.name;
    if (declared.own_axes > 1) {
      std::vector<std::string> names;
      for (std::size_t axis = 1; axis <= declared.own_axes; ++axis) {
        names.push_back(fmt::format("n{}", axis));
      }
      return fmt::format("{}[{}]", declared.name, fmt::join(names, ","));
    }
    // A length most often follows its pointer.
    const Declared* length = nullptr;
    for (const auto& other : plan_.prototype.parameters) {
      if (!other.axes.empty() || other.writable || !is_integer(other.element.kind)) continue;
      length = &other;
      if (length > &declared) break;
    }
    return fmt::format("{}[{}]", declared.name, length != nullptr ? length->name : "n");
  }

  [[nodiscard]] Role role_of(const Declared& declared, const Shape& shape) const {
    if (declared.writable && !shape.direction) {
      fail(
          "parameter {0} ({1}) is not const, so shapes must say which way it goes: \"in {2}\", "
          "\"out {2}\" or \"inout {2}\"",
          declared.name, declared.spelling,
          owns_elements(declared.form) ? declared.name : example(declared));
    }
    const Role role = shape.direction.value_or(Role::input);
    if (!declared.writable && role != Role::input) {
      fail("parameter {} ({}) can't be an output, since it is const or passed by value",
           declared.name, declared.spelling);
    }
    return role;
  }

  /// The declared axes, with those that `shapes` gives in their place.
  [[nodiscard]] std::vector<Formula> axes_of(const Declared& declared, const Shape& shape) const {
    if (!shape.axes) return declared.axes;
    std::vector<Formula> given = *shape.axes;
    std::vector<Formula> axes = declared.axes;
    if (declared.form == Form::pointer) {
      if (axes.size() == 1) return given;
      if (given.empty()) return {axes.begin() + 1, axes.end()};
      axes[0].clear();  // The compiler doesn't rely on an array parameter's first extent.
    }
    if (given.size() != axes.size() && (given.empty() || given.size() != declared.own_axes)) {
      fail("shapes gives {} rank {}, but its type ({}) has rank {}", declared.name, given.size(),
           declared.spelling, axes.size());
    }
    for (std::size_t axis = 0; axis < given.size(); ++axis) {
      if (!axes[axis].empty() && axes[axis] != given[axis]) {
        fail("shapes gives axis {} of {} another length than its type ({}) does", axis,
             declared.name, declared.spelling);
      }
      axes[axis] = std::move(given[axis]);
    }
    return axes;
  }

  void check_axes(const Declared& declared, const Parameter& parameter,
                  const std::vector<Formula>& axes) const {
    if (axes.size() > max_rank) {
      throw LimitError(
          fmt::format("{} has {} axes; the limit is {}", declared.name, axes.size(), max_rank));
    }
    if (declared.untyped && axes.size() != 1) {
      fail("parameter {0} ({1}) is bytes, which have rank 1, as in \"{0}[n]\"", declared.name,
           declared.spelling);
    }
    if (!any_unknown(axes)) return;
    if (declared.unreadable_length) {
      fail(
          "the declared length of {} ({}) can't be read: an array's lengths may use only "
          "parameters, numbers and + - * /; rewrite it, or give it in shapes",
          declared.name, declared.spelling);
    }
    const char* direction = !declared.writable               ? ""
                            : parameter.role == Role::input  ? "in "
                            : parameter.role == Role::output ? "out "
                                                             : "inout ";
    if (declared.form == Form::pointer && !parameter.type.is_string()) {
      fail(
          "parameter {0} ({1}) is a pointer with no shape; give its length in shapes, as in "
          "\"{2}{3}\", or \"{2}{0}[]\" for one value",
          declared.name, declared.spelling, direction, example(declared));
    }
    if (parameter.role == Role::output) {
      fail("output {} ({}) has no shape; give its length in shapes, as in \"out {}\"",
           declared.name, declared.spelling, example(declared));
    }
  }

  /// The code may well rely on the length that it declares for an array parameter.
  void warn_if_overridden(const Declared& declared, const std::vector<Formula>& axes) {
    if (declared.unreadable_length) {
      warn(
          "the declared length of {} ({}) can't be read, so nothing checks that shapes agrees with "
          "it",
          declared.name, declared.spelling);
    } else if (declared.form == Form::pointer && axes.size() == declared.axes.size() &&
               !declared.axes[0].empty() && axes[0] != declared.axes[0]) {
      warn("shapes overrides the declared length of {} ({})", declared.name, declared.spelling);
    }
  }

  /// A pointer doesn't carry its length, so a dimension that is nowhere else is likely a typo.
  void warn_if_unknowable(const std::string& dimension) {
    std::vector<std::uint32_t> users;
    for (std::uint32_t slot = 0; slot < count(); ++slot) {
      for (const auto& formula : axes_[slot]) {
        users.insert(users.end(), std::ranges::count(formula, dimension, &NamedTerm::name), slot);
      }
    }
    if (users.size() != 1) return;
    const Declared& user = *std::ranges::find(plan_.prototype.parameters,
                                              parameters()[users[0]].name, &Declared::name);
    if (user.form != Form::pointer) return;
    warn(
        "the dimension {} is not a parameter or a constant, so the code can't know the length of "
        "the pointer {}",
        dimension, user.name);
  }

  void add_non_value(const Declared& declared, bool has_shape) {
    const bool is_function = declared.form == Form::function;
    if (has_shape) {
      fail("shapes names {} ({}), which is {} and so takes no shape", declared.name,
           declared.spelling, is_function ? "a function" : "filled by the setup function");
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
      fail("{0} ({1}) is a list, whose one extent is the number of its items, as in \"{0}[n]\"",
           list.name, list.spelling);
    }
    if (!is_input && (shape.axes || !shape.trim.empty())) {
      fail("{} ({}) is a list that is returned, so it takes no length from shapes", list.name,
           list.spelling);
    }
    if (has_output_ && !is_input) {
      fail("the list {} ({}) must come before the outputs that have shapes; move it, or return it",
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
    Parameter parameter{.name = declared.name, .role = role_of(declared, shape)};
    if (declared.is_list()) check_list_shape(declared, shape);
    auto axes = axes_of(declared, shape);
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
    check_axes(declared, parameter, axes);
    warn_if_overridden(declared, axes);
    has_output_ = has_output_ || parameter.role != Role::input;
    argument.slot = count();
    parameters().push_back(std::move(parameter));
    axes_.push_back(std::move(axes));
  }

  /// A name that is alone on an input's axis takes its value from there.
  void find_dimensions(std::uint32_t slot) {
    if (parameters()[slot].role == Role::output) return;
    auto& free = plan_.signature.free_variables;
    for (const auto& formula : axes_[slot]) {
      if (!is_name_alone(formula)) continue;
      const std::string& name = formula[0].name;
      if (const auto given = slot_named(name)) {
        Role& role = parameters()[*given].role;
        if (role == Role::input) role = Role::dimension;
      } else if (std::ranges::find(free, name) == free.end()) {
        free.push_back(name);
      }
    }
  }

  std::int64_t variable_named(const std::string& name, const std::string& user) {
    if (const auto slot = slot_named(name)) {
      const Parameter& parameter = parameters()[*slot];
      if (!is_one_integer(parameter.type)) {
        fail("the shape of {} uses {}, which is not an integer", user, name);
      }
      if (parameter.role == Role::output) {
        fail("the shape of {} uses the output {}; to trim to it, write \"{}[capacity]:{}\"", user,
             name, user, name);
      }
      return *slot;
    }
    const auto& free = plan_.signature.free_variables;
    const auto found = std::ranges::find(free, name);
    if (found == free.end()) {
      fail(
          "nothing gives the dimension {} in the shape of {}: it must be an integer parameter, or "
          "stand alone in an input's shape",
          name, user);
    }
    return count() + (found - free.begin());
  }

  void resolve_extents(std::uint32_t slot) {
    Parameter& parameter = parameters()[slot];
    for (const auto& formula : axes_[slot]) {
      Extent& extent = parameter.extents.emplace_back();
      for (const auto& term : formula) {
        const bool named = term.op == Term::Op::variable;
        extent.push_back(
            {term.op, named ? variable_named(term.name, parameter.name) : term.number});
      }
    }
  }

  void resolve_trim(const Shape& shape) {
    const auto slot = slot_named(shape.name);
    if (!slot || shape.direction.value_or(Role::input) == Role::input ||
        parameters()[*slot].type.rank == 0) {
      fail("{} can't be trimmed to {}: only an output with a length can", shape.name, shape.trim);
    }
    if (shape.trim == "return") {
      if (plan_.prototype.returned.size() != 1 || !is_one_integer(plan_.signature.returned[0])) {
        fail("{} is trimmed to the returned value, which is not an integer", shape.name);
      }
      parameters()[*slot].trim_slot = count();
      return;
    }
    const auto length = slot_named(shape.trim);
    if (!length || !is_one_integer(parameters()[*length].type) ||
        (parameters()[*length].role != Role::output && parameters()[*length].role != Role::inout)) {
      fail("{0} is trimmed to {1}, which is not an integer output such as \"out {1}[]\"",
           shape.name, shape.trim);
    }
    parameters()[*slot].trim_slot = length;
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
