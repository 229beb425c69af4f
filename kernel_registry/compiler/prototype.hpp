// A C or C++ function as its declaration has it, before `shapes` is applied. Free of Clang's types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernel_registry/shapes.hpp"
#include "wire/type.hpp"

namespace kernelcast::compiler {

/// What holds a value's elements.
enum class Form : std::uint8_t {
  object,  ///< Nothing: a number, a struct or a fixed array, or a reference to one.
  pointer,
  function,  ///< Not a value: a pointer or reference to a function, or a std::function.
  state,     ///< Not a value: what the setup function returned.
  span,
  view,
  string_view,
  vector,
  string,
  array,  ///< A kernelcast::Array.
};

constexpr bool owns_elements(Form form) { return form >= Form::vector; }

enum class Passing : std::uint8_t { value, lvalue_reference, rvalue_reference };

/// A parameter or a returned value.
struct Declared {
  std::string name;      ///< Empty for a returned value.
  std::string spelling;  ///< Its type, as the source has it.
  Form form = Form::object;
  Passing passing = Passing::value;
  Element element;
  /// What the element is at rank 1, if that differs: text for `char`, bytes for `std::byte`.
  Kind kind_at_rank_one = Kind::float64;
  bool untyped = false;   ///< It points to `void`.
  bool writable = false;  ///< The function can change what it is given.
  /// The form's own axes, then those of fixed arrays within it. One of unknown length is empty.
  std::vector<Formula> axes;
  std::size_t own_axes = 0;
  /// It is declared as an array, with a first length that is beyond what a formula can say.
  bool unreadable_length = false;

  /// Of a function.
  struct Function {
    Callee callee;
    /// For each of its parameters, whether it is a pointer, and so not a value or a reference.
    std::vector<bool> pointers;
    bool may_throw = true;
  } function{};

  /// Of a list, which is a span, a vector or a pointer to strings: what holds each item's elements.
  Form item_form = Form::object;

  [[nodiscard]] bool is_list() const { return element.kind == Kind::list; }
};

struct Prototype {
  std::string name;
  std::vector<Declared> parameters;
  /// None for `void`, and one for each member of a tuple or pair.
  std::vector<Declared> returned;
  enum class Bundle : std::uint8_t { none, pair, tuple } bundle = Bundle::none;
};

}  // namespace kernelcast::compiler
