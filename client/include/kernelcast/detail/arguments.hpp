// Not part of the interface: turning a caller's objects into a kernel's arguments.
#pragma once

#include <array>
#include <iterator>
#include <limits>

#include <kernelcast/detail/declared.hpp>

namespace kernelcast::detail {

template <class A>
using ItemOf = std::remove_cvref_t<decltype(*std::begin(std::declval<const A&>()))>;

/// Whether an `A` can be passed as elements `E` at this rank with no silent loss.
template <class E, std::size_t Rank, class A>
constexpr bool accepts_as() {
  if constexpr (is_list<E>) {
    if constexpr (Rank == 1 && rank_of<A> <= 1 && requires { typename ItemOf<A>; }) {
      return accepts_as<typename E::Element, E::rank, ItemOf<A>>();
    } else {
      return false;
    }
  } else if constexpr (std::is_same_v<E, Text>) {
    return std::is_convertible_v<const A&, std::string_view> && !std::is_null_pointer_v<A>;
  } else if constexpr (Rank == 1) {
    // A matrix is a range of elements too, but to flatten it would hide a mistake.
    return rank_of<A> <= 1 && std::is_constructible_v<std::span<const E>, const A&>;
  } else if constexpr (Rank > 1) {
    return std::is_convertible_v<const A&, View<const E, Rank>>;
  } else if constexpr (std::is_same_v<E, bool>) {
    return std::is_same_v<A, bool>;
  } else if constexpr (std::is_integral_v<E>) {
    return std::is_integral_v<A>;
  } else if constexpr (std::is_floating_point_v<E>) {
    return std::is_arithmetic_v<A>;
  } else {
    return std::is_convertible_v<const A&, E>;
  }
}

template <class A, class P>
concept ArgumentFor = accepts_as<ElementOf<P>, rank_of<P>, A>();

/// Rows that lie one after another, as an array of one rank more.
template <class A, class P>
concept BlockFor =
    !std::is_same_v<ElementOf<P>, Text> && accepts_as<ElementOf<P>, rank_of<P> + 1, A>();

template <class A, class P>
concept RangeFor =
    rank_of<A> <= 1 && requires(const A& range) { std::end(range); } && ArgumentFor<ItemOf<A>, P>;

template <class A, class P>
concept MapArgumentFor = ArgumentFor<A, P> || BlockFor<A, P> || RangeFor<A, P>;

/// Points into the caller's array or string, or holds a single value in the kernel's type.
template <class E, std::size_t Rank>
class Argument {
 public:
  template <class A>
  Argument(const A& given, const RemoteKernel& /*kernel*/, std::size_t /*input*/)
      : Argument(given) {}

  template <class A>
  explicit Argument(const A& given) {
    if constexpr (Rank == 1) {
      using Run = std::conditional_t<std::is_same_v<E, Text>, std::string_view, std::span<const E>>;
      const Run run(given);
      data_ = run.data();
      extents_[0] = static_cast<std::int64_t>(run.size());
    } else {
      const View<const E, Rank> view = given;
      data_ = view.data();
      for (std::size_t axis = 0; axis < Rank; ++axis) {
        extents_[axis] = static_cast<std::int64_t>(view.extent(axis));
      }
    }
  }

  [[nodiscard]] ValueRef ref() const { return {data_, extents_.data()}; }

 private:
  const void* data_ = nullptr;
  std::array<std::int64_t, Rank> extents_{};
};

template <class E>
class Argument<E, 0> {
 public:
  explicit Argument(const E& given) : value_(given) {}
  template <class A>
  Argument(const A& given, const RemoteKernel& kernel, std::size_t input)
      : value_(static_cast<E>(given)) {
    if constexpr (std::is_integral_v<E> && !std::is_same_v<E, A>) {
      // The plus makes ordinary integers of characters and bools.
      if (std::cmp_less(+given, +std::numeric_limits<E>::min()) ||
          std::cmp_greater(+given, +std::numeric_limits<E>::max())) {
        throw_out_of_range(kernel, input, std::to_string(+given));
      }
    }
  }

  [[nodiscard]] ValueRef ref() const { return {&value_, nullptr}; }

 private:
  E value_;
};

template <class E, std::size_t Rank>
class Argument<ListOf<E, Rank>, 1> {
 public:
  template <class A>
  Argument(const A& given, const RemoteKernel& /*kernel*/, std::size_t /*input*/)
      : Argument(given) {}

  template <class A>
  explicit Argument(const A& given) {
    for (const auto& item : given) list_.append(Argument<E, Rank>(item).ref());
    list_.finish();
  }

  [[nodiscard]] ValueRef ref() const { return list_.ref(); }

 private:
  PackedList list_{ListOf<E, Rank>::layout};
};

template <class P>
using ArgumentOf = Argument<ElementOf<P>, rank_of<P>>;

/// The parameter type that takes an `A` as it is.
template <class A>
struct ConstantOf {
  using Type = std::conditional_t<
      std::is_convertible_v<const A&, std::string_view>, std::string_view,
      std::conditional_t<std::is_array_v<A>, std::span<const std::remove_extent_t<A>>, A>>;
};

template <class P, class A>
void add_to_map(MapBuilder& map, const A& given, const RemoteKernel& kernel, std::size_t input) {
  if constexpr (ArgumentFor<A, P>) {
    map.add_whole(ArgumentOf<P>(given, kernel, input).ref());
  } else if constexpr (BlockFor<A, P>) {
    const Argument<ElementOf<P>, rank_of<P> + 1> block(given, kernel, input);
    const ValueRef all = block.ref();
    map.add_column();
    map.add_rows({all.data, all.extents + 1}, static_cast<std::size_t>(all.extents[0]));
  } else {
    map.add_column();
    for (const auto& row : given) map.add_rows(ArgumentOf<P>(row, kernel, input).ref(), 1);
  }
}

}  // namespace kernelcast::detail
