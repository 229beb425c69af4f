// Not part of the interface: reading one member of a result, and reading a result in place.
#pragma once

#include <kernelcast/detail/results.hpp>

namespace kernelcast::detail {

template <class T, std::size_t Index>
struct MemberOf {};

template <class T, std::size_t Index>
  requires(result_count<T> > 1 && Index < result_count<T>)
struct MemberOf<T, Index> {
  using Type = std::tuple_element_t<Index, T>;
  static Type read(const Job& job) { return read_value<Type>(read_member(job, Index)); }
};

/// Of a map's results: that member of every row.
template <class Row, std::size_t Index>
  requires(result_count<Row> > 1 && Index < result_count<Row>)
struct MemberOf<std::vector<Row>, Index> {
  using Type = std::vector<std::tuple_element_t<Index, Row>>;
  static Type read(const Job& job) {
    Type members(row_count(job));
    std::array<ValueRef, Index + 1> values;
    for (std::size_t row = 0; row < members.size(); ++row) {
      if (!read_row(job, row, values)) continue;
      members[row] = read_value<typename Type::value_type>(values[Index]);
    }
    return members;
  }
};

template <class T, class E = ElementOf<T>>
concept Viewable = rank_of<T> > 0 && !is_list<E> && rank_of<E> == 0 &&
                   std::is_same_v<typename ResultsOf<E>::Tuple, std::tuple<E>>;

template <class T>
auto view_member(const Job& job, std::size_t member) {
  using E = ElementOf<T>;
  std::array<std::size_t, rank_of<T>> shape{};
  const void* data = locate_member(job, member, shape);
  if constexpr (std::is_same_v<E, Text>) {
    return std::string_view(static_cast<const char*>(data), shape[0]);
  } else if constexpr (std::is_same_v<T, Array<E, rank_of<T>>>) {
    return View<const E, rank_of<T>>(static_cast<const E*>(data), shape);
  } else {
    return std::span<const E>(static_cast<const E*>(data), shape[0]);
  }
}

}  // namespace kernelcast::detail
