// How arguments and results divide into a table's columns, and what those columns are called.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast::cli {

/// What one cell holds: a port's value, or one field of it if it is a single struct.
struct Part {
  std::string name;       ///< "position.x", or `full_name` where another part is called that too.
  std::string full_name;  ///< "body.position.x".
  std::size_t port = 0;   ///< An index into the ports that it was made from.
  Type type;
  bool is_field = false;
  std::uint32_t offset_bytes = 0;     ///< Of a field.
  std::vector<std::int64_t> extents;  ///< Of a field that is a fixed array.

  /// This part of its port's value.
  [[nodiscard]] ValueView within(ValueView value) const {
    return is_field ? ValueView{value.data + offset_bytes, extents.data()} : value;
  }
};

/// The whole of `ports[index]`, even if it is a struct.
Part whole_part(std::span<const Port> ports, std::size_t index);

/// In order, with nested structs flattened.
std::vector<Part> parts_of(std::span<const Port> ports);

/// Hands out names that differ from each other.
class Names {
 public:
  /// `wanted` if it is free, and otherwise the first that is of `wanted_2`, `wanted_3` and so on.
  std::string claim(const std::string& wanted);
  [[nodiscard]] bool is_taken(const std::string& name) const { return taken_.contains(name); }

 private:
  std::set<std::string> taken_;
};

}  // namespace kernelcast::cli
