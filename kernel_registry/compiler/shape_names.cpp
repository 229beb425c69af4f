#include "kernel_registry/compiler/shape_names.hpp"

#include <algorithm>

#include "kernel_registry/compiler/complaints.hpp"
#include "kernel_registry/extent.hpp"

namespace kernelcast::compiler {
namespace {

bool is_name_alone(const Formula& formula) {
  return formula.size() == 1 && formula[0].op == Term::Op::variable;
}

class Resolver {
 public:
  Resolver(CallPlan& plan, const std::vector<std::vector<Formula>>& axes)
      : plan_(plan), axes_(axes) {}

  void resolve(const std::vector<Shape>& shapes) {
    for (std::uint32_t slot = 0; slot < count(); ++slot) find_dimensions(slot);
    for (std::uint32_t slot = 0; slot < count(); ++slot) resolve_extents(slot);
    for (const auto& shape : shapes) {
      if (!shape.trim.empty()) resolve_trim(shape);
    }
    for (const auto& name : plan_.signature.free_variables) warn_if_unknowable(name);
  }

 private:
  std::vector<Parameter>& parameters() { return plan_.signature.parameters; }
  std::uint32_t count() { return static_cast<std::uint32_t>(parameters().size()); }

  std::optional<std::uint32_t> slot_named(const std::string& name) {
    const auto found = std::ranges::find(parameters(), name, &Parameter::name);
    if (found == parameters().end()) return std::nullopt;
    return static_cast<std::uint32_t>(found - parameters().begin());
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
        fail_in(plan_.prototype.name, "the shape of {} uses {}, which is not an integer", user,
                name);
      }
      if (parameter.role == Role::output) {
        fail_in(plan_.prototype.name,
                "the shape of {} uses the output {}; to trim to it, write \"{}[capacity]:{}\"",
                user, name, user, name);
      }
      return *slot;
    }
    const auto& free = plan_.signature.free_variables;
    const auto found = std::ranges::find(free, name);
    if (found == free.end()) {
      fail_in(
          plan_.prototype.name,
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
      fail_in(plan_.prototype.name, "{} can't be trimmed to {}: only an output with a length can",
              shape.name, shape.trim);
    }
    if (shape.trim == "return") {
      if (plan_.prototype.returned.size() != 1 || !is_one_integer(plan_.signature.returned[0])) {
        fail_in(plan_.prototype.name,
                "{} is trimmed to the returned value, which is not an integer", shape.name);
      }
      parameters()[*slot].trim_slot = count();
      return;
    }
    const auto length = slot_named(shape.trim);
    if (!length || !is_one_integer(parameters()[*length].type) ||
        (parameters()[*length].role != Role::output && parameters()[*length].role != Role::inout)) {
      fail_in(plan_.prototype.name,
              "{0} is trimmed to {1}, which is not an integer output such as \"out {1}[]\"",
              shape.name, shape.trim);
    }
    parameters()[*slot].trim_slot = length;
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
    plan_.warnings.push_back(about(
        plan_.prototype.name,
        "the dimension {} is not a parameter or a constant, so the code can't know the length of "
        "the pointer {}",
        dimension, user.name));
  }

  CallPlan& plan_;
  const std::vector<std::vector<Formula>>& axes_;
};

}  // namespace

void resolve_shape_names(CallPlan& plan, const std::vector<std::vector<Formula>>& axes,
                         const std::vector<Shape>& shapes) {
  Resolver(plan, axes).resolve(shapes);
}

}  // namespace kernelcast::compiler
