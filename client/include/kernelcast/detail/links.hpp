// Not part of the interface: futures and handles as arguments, and the types of what is put.
#pragma once

#include <kernelcast/detail/arguments.hpp>
#include <kernelcast/future.hpp>
#include <kernelcast/handle.hpp>

namespace kernelcast::detail {

template <class A>
struct Linked {};
template <class T>
struct Linked<Future<T>> {
  using Value = T;
};
template <class T>
struct Linked<Handle<T>> {
  using Value = T;
};

/// The element of the array that a map's results make.
template <class T>
struct Stacked : Form<void, 0> {};
template <class Row>
struct Stacked<std::vector<Row>> : Form<ElementOf<Row>, rank_of<Row> + 1> {};

template <class T, class P>
concept SameFormAs = std::is_same_v<ElementOf<T>, ElementOf<P>> && rank_of<T> == rank_of<P>;

template <class T, class P>
concept StacksAs =
    std::is_same_v<typename Stacked<T>::Element, ElementOf<P>> && Stacked<T>::rank == rank_of<P>;

/// Only numbers convert on the cluster, where no constructor can run.
template <class T, class P>
concept ConvertsTo = std::is_arithmetic_v<T> && Number<ElementOf<P>> && ArgumentFor<T, P>;

template <class T, class P>
concept ReachesAs = SameFormAs<T, P> || StacksAs<T, P> || ConvertsTo<T, P>;

template <class A, class P>
concept LinkFor =
    requires { typename Linked<A>::Value; } && ReachesAs<typename Linked<A>::Value, P>;

template <class A, class P>
concept OperandFor = LinkFor<A, P> || ArgumentFor<A, P>;

struct Linker {
  template <class P, class A>
  static LinkRef link(const A& given) {
    LinkRef link = given.link();
    link.same_element =
        !ConvertsTo<typename Linked<A>::Value, P> || SameFormAs<typename Linked<A>::Value, P>;
    return link;
  }
};

/// What keeps an argument of `submit` while it is packed.
template <class P, class A>
auto hold_operand(const A& given, const RemoteKernel& kernel, std::size_t input) {
  if constexpr (LinkFor<A, P>) {
    return Linker::link<P>(given);
  } else {
    return ArgumentOf<P>(given, kernel, input);
  }
}

inline OperandRef operand_ref(const LinkRef& link) { return {{}, link}; }
template <class E, std::size_t Rank>
OperandRef operand_ref(const Argument<E, Rank>& held) {
  return {held.ref(), {}};
}

template <class P, class A>
void add_operand(MapBuilder& map, const A& given, const RemoteKernel& kernel, std::size_t input) {
  if constexpr (LinkFor<A, P>) {
    map.add_link(Linker::link<P>(given));
  } else {
    add_to_map<P>(map, given, kernel, input);
  }
}

/// The type that would own a copy of an `A`, as a result does.
template <class A>
struct Owning {
  using Type =
      std::conditional_t<std::is_convertible_v<const A&, std::string_view>, std::string, A>;
};
template <class A>
using Owned = typename Owning<std::remove_cv_t<A>>::Type;
template <class E>
struct Owning<std::vector<E>> {
  using Type = std::vector<Owned<E>>;
};
template <class E, std::size_t Length>
struct Owning<std::span<E, Length>> : Owning<std::vector<std::remove_cv_t<E>>> {};
template <class E, std::size_t Length>
  requires(!std::is_same_v<E, char>)
struct Owning<E[Length]> : Owning<std::vector<E>> {};  // NOLINT(modernize-avoid-c-arrays)
template <class E, std::size_t Rank>
struct Owning<View<E, Rank>> {
  using Type = Array<std::remove_cv_t<E>, Rank>;
};

template <class T>
constexpr std::size_t element_alignment() {
  if constexpr (is_list<ElementOf<T>>) {
    return alignof(typename ElementOf<T>::Element);
  } else {
    return alignof(ElementOf<T>);
  }
}

/// An enum or a `char` is put with the sign that this compiler gives it.
template <class T>
DeclaredType put_type() {
  using E = ElementOf<T>;
  DeclaredType type = declared_type<T>();
  if constexpr (family_of<E>() == Family::any_integer) {
    using Integer = typename std::conditional_t<std::is_enum_v<E>, std::underlying_type<E>,
                                                std::type_identity<E>>::type;
    type.element.family =
        std::is_signed_v<Integer> ? Family::signed_integer : Family::unsigned_integer;
  }
  return type;
}

}  // namespace kernelcast::detail
