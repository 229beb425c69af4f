// A kernel's parameters and results: as its code has them, and as its caller sees them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "wire/value.hpp"

namespace kernelcast {

/// One step of an extent's arithmetic. The numbers are stored, so they never change.
struct Term {
  enum class Op : std::uint8_t {
    number = 0,
    variable = 1,
    add = 2,
    subtract = 3,
    multiply = 4,
    divide = 5,
  };
  Op op = Op::number;
  /// The number, or the variable. Variables below the count of parameters are those parameters,
  /// which are integers. The rest are free: dimensions that the code has no parameter for.
  std::int64_t value = 0;
};

/// The length of one axis, in postfix order. On an input, an extent that is one variable alone
/// gives that variable its value, and any other is checked; an empty one allows any length.
using Extent = std::vector<Term>;

/// The numbers are stored, so they never change.
enum class Role : std::uint8_t {
  input = 0,
  output = 1,     ///< Starts zeroed, and is returned.
  inout = 2,      ///< The kernel changes a copy, which is returned.
  dimension = 3,  ///< An integer filled in from an input's extents.
  function = 4,   ///< A function pointer, to be bound to another kernel. Its `type` means nothing.
};

/// What a function pointer points to. Rank 0 is a value, and rank 1 a pointer to such elements:
/// `char` is `text`, and `void` is `byte`.
struct Callee {
  std::vector<Type> parameters;
  std::optional<Element> returned;
};

struct Parameter {
  std::string name;  ///< A label.
  Type type;
  Role role = Role::input;
  std::vector<Extent> extents;  ///< One for each axis of the type.
  /// Where an output's final length along its first axis is found: the slot (see Signature) of an
  /// integer output or returned value, which is then left out of the result. A string output with
  /// none ends at its first NUL.
  std::optional<std::uint32_t> trim_slot;
  Callee callee;  ///< Of a function pointer.
  /// It is an input or a dimension of the setup function, and not the entry's.
  bool of_setup = false;
};

/// Slots number the parameters, then the returned values.
struct Signature {
  std::vector<Parameter> parameters;
  /// None for `void`, and one for each member of a tuple or pair.
  std::vector<Type> returned;
  /// Labels of the free variables, in order.
  std::vector<std::string> free_variables;
};

/// One argument or result.
struct Port {
  /// The parameter's name. A returned value is "result", or "result_0" and so on in a tuple.
  std::string name;
  Type type;
  std::uint32_t slot = 0;
};

/// What the caller passes: the entry's inputs and inouts, in order.
std::vector<Port> inputs_of(const Signature& signature);

/// What must be bound before the kernel can run: function pointers, and the setup's inputs.
std::vector<Port> unbound_of(const Signature& signature);

/// What the caller gets: the returned values, then the outputs and inouts, less those that trim.
std::vector<Port> results_of(const Signature& signature);

/// The port's type with its declared extents, as in "float64[n,3]".
std::string describe(const Signature& signature, const Port& port);

/// The call as the caller sees it, as in "(x: float64[n]) -> float64[n-1]".
std::string describe(const Signature& signature);

}  // namespace kernelcast
