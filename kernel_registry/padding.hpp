// The bytes of a struct that belong to no field. Clearing them makes equal results equal bytes.
#pragma once

#include <cstddef>
#include <vector>

#include "wire/type.hpp"

namespace kernelcast {

class Padding {
 public:
  explicit Padding(const Element& element);

  [[nodiscard]] bool empty() const { return gaps_.empty() && nested_.empty(); }

  /// Zeroes the padding of each element in `size_bytes` of them, or in so many bytes of whole
  /// lists.
  void clear(std::byte* elements, std::size_t size_bytes) const;

 private:
  struct Range {
    std::size_t offset_bytes;
    std::size_t size_bytes;
  };

  void clear_lists(std::byte* lists, std::size_t size_bytes) const;

  std::size_t element_bytes_;
  /// Of a list whose items have padding, which is then the one in `nested_`.
  Type list_;
  std::vector<Range> gaps_;
  /// The fields that have padding of their own, and where each lies.
  std::vector<Padding> nested_;
  std::vector<Range> nested_ranges_;
};

}  // namespace kernelcast
