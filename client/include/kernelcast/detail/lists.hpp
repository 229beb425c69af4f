// Not part of the interface: a list's items to and from its flat form.
#pragma once

#include <cstddef>
#include <memory>

#include <kernelcast/detail/bridge.hpp>

namespace kernelcast::detail {

/// As much of the items' type as it takes to find them.
struct ItemLayout {
  std::size_t element_bytes;
  std::size_t alignment;
  std::size_t rank;
  bool is_text;
};

/// Holds copies of the items. Its own copies share them.
class PackedList {
 public:
  explicit PackedList(ItemLayout layout);

  void append(ValueRef item);
  /// Called once, after the last item.
  void finish();
  [[nodiscard]] ValueRef ref() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Points into a list, and gives its items in order.
class ListItems {
 public:
  ListItems(ItemLayout layout, ValueRef list);

  [[nodiscard]] std::size_t count() const;
  ValueRef next();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kernelcast::detail
