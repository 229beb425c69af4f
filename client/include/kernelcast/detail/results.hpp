// Not part of the interface: turning a kernel's results into the caller's objects.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include <kernelcast/detail/declared.hpp>

namespace kernelcast::detail {

template <class T>
T read_value(ValueRef value) {
  using E = ElementOf<T>;
  if constexpr (rank_of<T> == 0) {
    return *static_cast<const T*>(value.data);
  } else if constexpr (is_list<E>) {
    static_assert(std::is_same_v<T, std::vector<typename T::value_type>>,
                  "declare a list that is a result as a std::vector");
    ListItems items(E::layout, value);
    T list;
    list.reserve(items.count());
    for (std::size_t left = items.count(); left > 0; --left) {
      list.push_back(read_value<typename T::value_type>(items.next()));
    }
    return list;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return T(static_cast<const char*>(value.data), static_cast<std::size_t>(value.extents[0]));
  } else {
    const auto* first = static_cast<const E*>(value.data);
    std::array<std::size_t, rank_of<T>> shape{};
    std::copy_n(value.extents, shape.size(), shape.begin());
    if constexpr (std::is_same_v<T, std::vector<E>>) {
      return T(first, first + shape[0]);
    } else if constexpr (std::is_same_v<T, Array<E, rank_of<T>>>) {
      return T(View<const E, rank_of<T>>(first, shape));
    } else {
      static_assert(std::is_aggregate_v<T>,
                    "a result owns its elements: declare it as std::string, std::vector, "
                    "std::array or kernelcast::Array");
      T fixed{};
      if (shape[0] != fixed.size()) throw_wrong_length(fixed.size(), shape[0]);
      std::copy_n(first, fixed.size(), fixed.begin());
      return fixed;
    }
  }
}

template <class R>
inline constexpr std::size_t result_count = std::tuple_size_v<typename ResultsOf<R>::Tuple>;

template <class R, std::size_t... Index>
R read_results([[maybe_unused]] std::span<const ValueRef> values,
               std::index_sequence<Index...> /*members*/) {
  return R(read_value<std::tuple_element_t<Index, typename ResultsOf<R>::Tuple>>(values[Index])...);
}

template <class R>
R task_result(const Job& job) {
  std::array<ValueRef, result_count<R>> values;
  read_task(job, values);
  return read_results<R>(values, std::make_index_sequence<result_count<R>>());
}

template <class R>
using MapResult = std::conditional_t<std::is_void_v<R>, void, std::vector<R>>;

/// Rows that failed are blank.
template <class R>
MapResult<R> map_result(const Job& job) {
  if constexpr (!std::is_void_v<R>) {
    const std::size_t rows = row_count(job);
    std::array<ValueRef, result_count<R>> values;
    std::vector<R> results;
    if constexpr (std::is_same_v<typename ResultsOf<R>::Tuple, std::tuple<R>> && rank_of<R> == 0) {
      // Single values lie one after another.
      if (rows > 0) read_row(job, 0, values);
      const auto* first = static_cast<const R*>(values[0].data);
      results.reserve(rows);
      if constexpr (!std::is_same_v<R, bool>) prefer_huge_pages(results.data(), rows * sizeof(R));
      results.assign(first, first + rows);
    } else {
      results.reserve(rows);
      for (std::size_t row = 0; row < rows; ++row) {
        if (read_row(job, row, values)) {
          results.push_back(read_results<R>(values, std::make_index_sequence<result_count<R>>()));
        } else {
          results.emplace_back();
        }
      }
    }
    return results;
  }
}

}  // namespace kernelcast::detail
