#include "kernel_registry/compiler/parameter_shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/compiler/complaints.hpp"

namespace kernelcast::compiler {
namespace {

/// How `shapes` might give this parameter's extents, as in "x[n]".
std::string example(const Prototype& prototype, const Declared& declared) {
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
  for (const auto& other : prototype.parameters) {
    if (!other.axes.empty() || other.writable || !is_integer(other.element.kind)) continue;
    length = &other;
    if (length > &declared) break;
  }
  return fmt::format("{}[{}]", declared.name, length != nullptr ? length->name : "n");
}

}  // namespace

void check_shape_names(const std::string& function, const std::vector<std::string>& names,
                       const std::vector<Shape>& shapes) {
  for (const auto& shape : shapes) {
    if (std::ranges::find(names, shape.name) != names.end()) continue;
    if (names.empty())
      fail_in(function, "shapes names {}, but the function has no parameters", shape.name);
    fail_in(function, "shapes names {}, which is not a parameter; the parameters are {}",
            shape.name, fmt::join(names, ", "));
  }
}

Role role_of(const Prototype& prototype, const Declared& declared, const Shape& shape) {
  if (declared.writable && !shape.direction) {
    fail_in(prototype.name,
            "parameter {0} ({1}) is not const, so shapes must say which way it goes: \"in {2}\", "
            "\"out {2}\" or \"inout {2}\"",
            declared.name, declared.spelling,
            owns_elements(declared.form) ? declared.name : example(prototype, declared));
  }
  const Role role = shape.direction.value_or(Role::input);
  if (!declared.writable && role != Role::input) {
    fail_in(prototype.name,
            "parameter {} ({}) can't be an output, since it is const or passed by value",
            declared.name, declared.spelling);
  }
  return role;
}

std::vector<Formula> axes_of(const Prototype& prototype, const Declared& declared,
                             const Shape& shape) {
  if (!shape.axes) return declared.axes;
  std::vector<Formula> given = *shape.axes;
  std::vector<Formula> axes = declared.axes;
  if (declared.form == Form::pointer) {
    if (axes.size() == 1) return given;
    if (given.empty()) return {axes.begin() + 1, axes.end()};
    axes[0].clear();  // The compiler doesn't rely on an array parameter's first extent.
  }
  if (given.size() != axes.size() && (given.empty() || given.size() != declared.own_axes)) {
    fail_in(prototype.name, "shapes gives {} rank {}, but its type ({}) has rank {}", declared.name,
            given.size(), declared.spelling, axes.size());
  }
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (!axes[axis].empty() && axes[axis] != given[axis]) {
      fail_in(prototype.name, "shapes gives axis {} of {} another length than its type ({}) does",
              axis, declared.name, declared.spelling);
    }
    axes[axis] = std::move(given[axis]);
  }
  return axes;
}

void check_axes(const Prototype& prototype, const Declared& declared, const Parameter& parameter,
                const std::vector<Formula>& axes) {
  if (axes.size() > max_rank) {
    throw LimitError(
        fmt::format("{} has {} axes; the limit is {}", declared.name, axes.size(), max_rank));
  }
  if (declared.untyped && axes.size() != 1) {
    fail_in(prototype.name, "parameter {0} ({1}) is bytes, which have rank 1, as in \"{0}[n]\"",
            declared.name, declared.spelling);
  }
  if (!any_unknown(axes)) return;
  if (declared.unreadable_length) {
    fail_in(prototype.name,
            "the declared length of {} ({}) can't be read: an array's lengths may use only "
            "parameters, numbers and + - * /; rewrite it, or give it in shapes",
            declared.name, declared.spelling);
  }
  const char* direction = !declared.writable               ? ""
                          : parameter.role == Role::input  ? "in "
                          : parameter.role == Role::output ? "out "
                                                           : "inout ";
  if (declared.form == Form::pointer && !parameter.type.is_string()) {
    fail_in(prototype.name,
            "parameter {0} ({1}) is a pointer with no shape; give its length in shapes, as in "
            "\"{2}{3}\", or \"{2}{0}[]\" for one value",
            declared.name, declared.spelling, direction, example(prototype, declared));
  }
  if (parameter.role == Role::output) {
    fail_in(prototype.name,
            "output {} ({}) has no shape; give its length in shapes, as in \"out {}\"",
            declared.name, declared.spelling, example(prototype, declared));
  }
}

std::optional<std::string> warning_if_overridden(const Prototype& prototype,
                                                 const Declared& declared,
                                                 const std::vector<Formula>& axes) {
  if (declared.unreadable_length) {
    return about(prototype.name,
                 "the declared length of {} ({}) can't be read, so nothing checks that shapes "
                 "agrees with it",
                 declared.name, declared.spelling);
  }
  if (declared.form == Form::pointer && axes.size() == declared.axes.size() &&
      !declared.axes[0].empty() && axes[0] != declared.axes[0]) {
    return about(prototype.name, "shapes overrides the declared length of {} ({})", declared.name,
                 declared.spelling);
  }
  return std::nullopt;
}

}  // namespace kernelcast::compiler
