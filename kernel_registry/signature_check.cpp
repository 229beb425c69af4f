#include "kernel_registry/signature_check.hpp"

#include <bit>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "kernel_registry/extent.hpp"

namespace kernelcast {
namespace {

void require(bool condition, std::string_view otherwise) {
  if (!condition) throw FormatError(fmt::format("the signature is not valid: {}", otherwise));
}

void check_element(const Element& element, std::size_t rank);

/// Returns the offset at which the field ends.
std::uint64_t check_field(const Field& field, const Element& record) {
  check_element(field.element, field.extents.size());
  std::uint64_t size = field.element.size_bytes;
  for (const std::int64_t extent : field.extents) {
    require(extent >= 0 && !__builtin_mul_overflow(size, extent, &size),
            "a field has impossible extents");
  }
  require(size <= record.size_bytes && field.offset_bytes <= record.size_bytes - size,
          "a field lies outside its struct");
  return field.offset_bytes + size;
}

void check_element(const Element& element, std::size_t rank) {
  require(rank == 1 || (element.kind != Kind::text && element.kind != Kind::byte),
          "a string or a bytes value has other than one axis");
  if (element.kind == Kind::list) {
    const Type item = Type{element, 1}.item();
    require(rank == 1 && item.rank > 0, "a list has other than one axis, or its items have none");
    check_element(item.element, item.rank);
  }
  if (element.kind != Kind::record) return;
  require(std::has_single_bit(element.alignment) && element.alignment <= ByteSink::alignment,
          "a struct's alignment is not a power of two up to 64");
  require(element.size_bytes > 0 && element.size_bytes % element.alignment == 0,
          "a struct's size is not a positive multiple of its alignment");
  std::uint64_t end = 0;
  for (const Field& field : element.fields) {
    require(field.offset_bytes >= end, "a struct's fields overlap");
    end = check_field(field, element);
  }
}

void check_variable(const Signature& signature, std::int64_t variable) {
  require(variable >= 0 && std::cmp_less(variable, variable_count(signature)),
          "an extent uses a variable that doesn't exist");
  if (std::cmp_greater_equal(variable, signature.parameters.size())) return;
  const Parameter& parameter = signature.parameters[static_cast<std::size_t>(variable)];
  require(is_one_integer(parameter.type) && parameter.role != Role::function,
          "an extent uses a parameter that is not an integer");
  require(parameter.role != Role::output, "an extent uses an output");
}

void check_extent(const Signature& signature, const Extent& extent) {
  std::size_t depth = 0;
  for (const Term& term : extent) {
    if (term.op == Term::Op::variable) check_variable(signature, term.value);
    if (term.op == Term::Op::number || term.op == Term::Op::variable) {
      ++depth;
    } else {
      require(depth >= 2, "an operation in an extent lacks an operand");
      --depth;
    }
  }
  require(depth <= 1, "an extent has an operand left over");
}

void check_trim(const Signature& signature, const Parameter& parameter) {
  require(is_written(parameter) && parameter.type.rank > 0, "what is trimmed is no output array");
  const std::size_t slot = *parameter.trim_slot;
  const std::size_t count = signature.parameters.size();
  require(slot < count + signature.returned.size(), "an output's length is in no slot");
  require(slot >= count || is_written(signature.parameters[slot]),
          "an output's length is in a parameter that the kernel doesn't write");
  require(is_one_integer(slot < count ? signature.parameters[slot].type
                                      : signature.returned[slot - count]),
          "an output's length is not an integer");
}

void check_callee(const Parameter& parameter) {
  require(parameter.type.rank == 0, "a function pointer has axes");
  for (const Type& type : parameter.callee.parameters) {
    require(type.rank <= 1, "a function pointer's parameter has several axes");
    check_element(type.element, type.rank);
  }
  if (parameter.callee.returned) check_element(*parameter.callee.returned, 0);
}

void check_parameter(const Signature& signature, const Parameter& parameter) {
  if (parameter.role == Role::function) check_callee(parameter);
  require(!parameter.of_setup || !is_written(parameter), "the setup function has an output");
  check_element(parameter.type.element, parameter.type.rank);
  require(!parameter.type.is_list() || parameter.role == Role::input, "a list is written in place");
  require(parameter.role != Role::dimension || is_one_integer(parameter.type),
          "a dimension is not an integer");
  for (const Extent& extent : parameter.extents) {
    require(parameter.role != Role::output || !extent.empty(), "an output has no length");
    check_extent(signature, extent);
  }
  if (parameter.trim_slot) check_trim(signature, parameter);
}

void check_solvable(const Signature& signature) {
  std::vector<bool> given(variable_count(signature));
  for (const Parameter& parameter : signature.parameters) {
    if (!is_passed(parameter)) continue;
    for (const Extent& extent : parameter.extents) {
      if (const auto variable = lone_variable(extent)) given[*variable] = true;
    }
  }
  for (std::size_t variable = 0; variable < given.size(); ++variable) {
    const bool needed = variable >= signature.parameters.size() ||
                        signature.parameters[variable].role == Role::dimension;
    require(given[variable] || !needed, "no input gives the value of a dimension");
  }
}

}  // namespace

void check_signature(const Signature& signature) {
  for (const Parameter& parameter : signature.parameters) check_parameter(signature, parameter);
  for (const Type& type : signature.returned) check_element(type.element, type.rank);
  check_solvable(signature);
}

}  // namespace kernelcast
