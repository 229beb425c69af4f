// A stable sort by key. libstdc++ 12's own calls a deprecated function, which Clang warns of.
#pragma once

#include <map>
#include <type_traits>
#include <vector>

namespace kernelcast::compiler {

template <class Item, class Key>
void sort_stably(std::vector<Item>& items, Key key) {
  std::multimap<std::invoke_result_t<Key, Item>, Item> sorted;
  for (const Item& item : items) sorted.emplace(key(item), item);
  items.clear();
  for (const auto& entry : sorted) items.push_back(entry.second);
}

}  // namespace kernelcast::compiler
