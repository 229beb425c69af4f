#include "kernel_registry/padding.hpp"

#include <cstring>
#include <utility>

namespace kernelcast {

Padding::Padding(const Element& element) : element_bytes_(element.size_bytes) {
  if (element.kind != Kind::record) return;
  std::size_t end = 0;
  for (const Field& field : element.fields) {
    if (field.offset_bytes > end) gaps_.push_back({end, field.offset_bytes - end});
    std::size_t size = field.element.size_bytes;
    for (const std::int64_t extent : field.extents) size *= static_cast<std::size_t>(extent);
    if (Padding inner(field.element); !inner.empty()) {
      nested_.push_back(std::move(inner));
      nested_ranges_.push_back({field.offset_bytes, size});
    }
    end = field.offset_bytes + size;
  }
  if (element_bytes_ > end) gaps_.push_back({end, element_bytes_ - end});
}

void Padding::clear(std::byte* elements, std::size_t size_bytes) const {
  if (empty()) return;
  for (std::byte* element = elements; element != elements + size_bytes; element += element_bytes_) {
    for (const Range& gap : gaps_) std::memset(element + gap.offset_bytes, 0, gap.size_bytes);
    for (std::size_t index = 0; index < nested_.size(); ++index) {
      const Range& field = nested_ranges_[index];
      nested_[index].clear(element + field.offset_bytes, field.size_bytes);
    }
  }
}

}  // namespace kernelcast
