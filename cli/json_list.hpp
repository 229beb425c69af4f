// Joins the JSON of several things into a list.
#pragma once

#include <string>
#include <utility>

namespace kernelcast::cli {

/// `write` gives the JSON of one item.
template <class Items, class Write>
std::string json_list(const Items& items, Write write) {
  std::string text = "[";
  for (const char* separator = ""; const auto& item : items) {
    text += std::exchange(separator, ", ");
    text += write(item);
  }
  return text + ']';
}

}  // namespace kernelcast::cli
