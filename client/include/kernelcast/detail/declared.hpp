// Not part of the interface: what a C++ type means as a kernel's value.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <kernelcast/detail/bridge.hpp>
#include <kernelcast/detail/lists.hpp>
#include <kernelcast/view.hpp>

namespace kernelcast::detail {

/// The element of a string, as opposed to `char` as a small integer.
struct Text {};

template <class E, std::size_t Rank>
struct Form {
  using Element = std::remove_cv_t<E>;
  static constexpr std::size_t rank = Rank;
};

/// The element of a list, which has rank 1, of items that have this element and rank.
template <class E, std::size_t Rank>
struct ListOf : Form<E, Rank> {
  static constexpr ItemLayout layout{sizeof(E), alignof(E), Rank, std::is_same_v<E, Text>};
};

template <class E>
inline constexpr bool is_list = false;
template <class E, std::size_t Rank>
inline constexpr bool is_list<ListOf<E, Rank>> = true;

template <class T>
struct FormOf : Form<T, 0> {};

/// A run of `E` is a list if each has a length of its own, as a std::array hasn't.
template <class E, class Item = FormOf<std::remove_cv_t<E>>>
using RunOf = Form<std::conditional_t<(Item::rank > 0 && !std::is_aggregate_v<E>),
                                      ListOf<typename Item::Element, Item::rank>, E>,
                   1>;

template <>
struct FormOf<std::string> : Form<Text, 1> {};
template <>
struct FormOf<std::string_view> : Form<Text, 1> {};
template <>
struct FormOf<const char*> : Form<Text, 1> {};
template <class E>
struct FormOf<std::vector<E>> : RunOf<E> {};
template <class E, std::size_t Length>
struct FormOf<std::span<E, Length>> : RunOf<E> {};
template <class E, std::size_t Length>
struct FormOf<std::array<E, Length>> : RunOf<E> {};
template <class E, std::size_t Rank>
struct FormOf<View<E, Rank>> : Form<E, Rank> {};
template <class E, std::size_t Rank>
struct FormOf<Array<E, Rank>> : Form<E, Rank> {};

template <class T>
using ElementOf = typename FormOf<std::remove_cvref_t<T>>::Element;
template <class T>
inline constexpr std::size_t rank_of = FormOf<std::remove_cvref_t<T>>::rank;

template <class T>
concept Complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || Complex<T>;

template <class E>
constexpr Family family_of() {
  if constexpr (std::is_same_v<E, Text>) return Family::text;
  if constexpr (std::is_same_v<E, std::byte>) return Family::byte;
  if constexpr (std::is_same_v<E, bool>) return Family::boolean;
  if constexpr (std::is_same_v<E, char> || std::is_enum_v<E>) return Family::any_integer;
  if constexpr (std::is_floating_point_v<E>) return Family::real;
  if constexpr (std::is_signed_v<E>) return Family::signed_integer;
  if constexpr (std::is_unsigned_v<E>) return Family::unsigned_integer;
  return Complex<E> ? Family::complex : Family::record;
}

/// Initialises any one number in an aggregate, and notes what that number's type was.
struct MemberProbe {
  std::vector<DeclaredElement>* seen;

  template <Number T>
  operator T() const {
    seen->push_back(
        {std::is_same_v<T, std::byte> ? Family::any_integer : family_of<T>(), sizeof(T)});
    return T{};
  }
};

template <std::size_t>
using ProbeAt = MemberProbe;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/// Leaving out the inner braces walks nested structs and arrays in order.
template <class Record, std::size_t... Index>
std::vector<DeclaredElement> members_of(std::index_sequence<Index...> /*so_far*/) {
  constexpr std::size_t most_members = 64;
  if constexpr (sizeof...(Index) < most_members &&
                requires { Record{ProbeAt<Index>{}..., MemberProbe{}}; }) {
    return members_of<Record>(std::make_index_sequence<sizeof...(Index) + 1>());
  } else {
    std::vector<DeclaredElement> seen;
    if constexpr (sizeof...(Index) > 0) static_cast<void>(Record{ProbeAt<Index>{&seen}...});
    return seen;
  }
}
#pragma GCC diagnostic pop

template <class E, std::size_t Rank>
DeclaredType declared_array() {
  static_assert(!is_list<E>, "a list holds strings or arrays, but no lists");
  static_assert(!std::is_function_v<std::remove_pointer_t<E>>,
                "leave a function pointer out of the declared call: it is bound to another kernel, "
                "not passed");
  static_assert(
      std::is_trivially_copyable_v<E> && !std::is_pointer_v<E> && rank_of<E> == 0,
      "not a kernel's value: use numbers, structs of numbers, strings, std::span or "
      "std::vector for rank 1, and kernelcast::View or kernelcast::Array for higher ranks");
  DeclaredType type{{family_of<E>(), sizeof(E)}, Rank, {}};
  if constexpr (family_of<E>() == Family::record && std::is_aggregate_v<E>) {
    type.members = members_of<E>(std::index_sequence<>());
  }
  return type;
}

template <class T>
DeclaredType declared_type() {
  using E = ElementOf<T>;
  if constexpr (is_list<E>) {
    return {{Family::list, 1}, 1, {}, {declared_array<typename E::Element, E::rank>()}};
  } else {
    return declared_array<E, rank_of<T>>();
  }
}

/// A declared result as the list of the kernel's results.
template <class R>
struct ResultsOf {
  using Tuple = std::tuple<R>;
};
template <>
struct ResultsOf<void> {
  using Tuple = std::tuple<>;
};
template <class... Members>
struct ResultsOf<std::tuple<Members...>> {
  using Tuple = std::tuple<Members...>;
};
template <class First, class Second>
struct ResultsOf<std::pair<First, Second>> {
  using Tuple = std::tuple<First, Second>;
};

template <class... Types>
std::vector<DeclaredType> declared_types(std::tuple<Types...>* /*list*/) {
  return {declared_type<Types>()...};
}

template <class R, class... Parameters>
DeclaredCall declared_call(R (* /*signature*/)(Parameters...)) {
  return {{declared_type<Parameters>()...},
          declared_types(static_cast<typename ResultsOf<R>::Tuple*>(nullptr))};
}

}  // namespace kernelcast::detail
