// One argument of `Kernel::bind`.
#pragma once

#include <string>
#include <utility>

#include <kernelcast/detail/arguments.hpp>

namespace kernelcast {

template <class Call>
class Kernel;

/// A parameter's name, and what it is fixed to: `{"steps", 1000}`.
class Bound {
 public:
  /// A copy of a number, a struct, a string, or an array in any form that `submit` takes.
  template <class A>
  Bound(std::string name, const A& value) : held_{std::move(name)} {
    using Type = typename detail::ConstantOf<A>::Type;
    const detail::ArgumentOf<Type> argument(value);
    detail::hold_constant(held_, detail::declared_type<Type>(), argument.ref());
  }

  /// The kernel that a function pointer calls.
  template <class Call>
  Bound(std::string name, const Kernel<Call>& kernel) : held_{std::move(name), kernel.handle()} {}

 private:
  template <class Call>
  friend class Kernel;

  detail::BoundValue held_;
};

}  // namespace kernelcast
