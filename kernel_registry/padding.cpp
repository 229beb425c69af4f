#include "kernel_registry/padding.hpp"

#include <cstring>
#include <utility>

#include "wire/list.hpp"

namespace kernelcast {

Padding::Padding(const Element& element) : element_bytes_(element.size_bytes) {
  if (element.kind == Kind::list) {
    list_ = {element, 1};
    if (Padding items(list_.item().element); !items.empty()) nested_.push_back(std::move(items));
  }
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

// A list is read from its end, so the last comes first.
void Padding::clear_lists(std::byte* lists, std::size_t size_bytes) const {
  for (auto end = static_cast<std::int64_t>(size_bytes); end > 0;) {
    ListReader items(list_, {lists, &end});
    const Type& item = items.item_type();
    std::size_t used = 0;
    for (std::int64_t index = 0; index < items.count(); ++index) {
      used += size_bytes_of(item, items.next().extents);
    }
    const std::size_t numbers = (static_cast<std::size_t>(items.count()) * item.rank) + 1;
    end -= static_cast<std::int64_t>(
        round_up(used + (numbers * sizeof(std::int64_t)), list_.element.alignment));
    nested_.front().clear(lists + end, used);
  }
}

void Padding::clear(std::byte* elements, std::size_t size_bytes) const {
  if (empty()) return;
  if (list_.is_list()) {
    clear_lists(elements, size_bytes);
    return;
  }
  for (std::byte* element = elements; element != elements + size_bytes; element += element_bytes_) {
    for (const Range& gap : gaps_) std::memset(element + gap.offset_bytes, 0, gap.size_bytes);
    for (std::size_t index = 0; index < nested_.size(); ++index) {
      const Range& field = nested_ranges_[index];
      nested_[index].clear(element + field.offset_bytes, field.size_bytes);
    }
  }
}

}  // namespace kernelcast
