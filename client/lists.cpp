// The library's side of lists: packs a C++ caller's items, and reads them back.
#include <kernelcast/detail/lists.hpp>

#include "client/value_ref.hpp"
#include "wire/list.hpp"

namespace kernelcast::detail {
namespace {

/// A type that is laid out as the items are. Finding them takes no more of their own.
Type stand_in_for(ItemLayout layout) {
  if (layout.is_text) return Type::string();
  const Element element{Kind::record,
                        static_cast<std::uint32_t>(layout.element_bytes),
                        static_cast<std::uint32_t>(layout.alignment),
                        {}};
  return {element, static_cast<std::uint32_t>(layout.rank)};
}

}  // namespace

struct PackedList::State {
  ListBuilder builder;
  Value list{};
};

PackedList::PackedList(ItemLayout layout)
    : state_(std::make_shared<State>(State{ListBuilder(stand_in_for(layout))})) {}

void PackedList::append(ValueRef item) { state_->builder.append(view_of(item)); }

void PackedList::finish() { state_->list = state_->builder.finish(); }

ValueRef PackedList::ref() const { return {state_->list.data.data(), state_->list.extents.data()}; }

struct ListItems::State {
  ListReader reader;
};

ListItems::ListItems(ItemLayout layout, ValueRef list)
    : state_(std::make_shared<State>(State{{Type::list_of(stand_in_for(layout)), view_of(list)}})) {
}

std::size_t ListItems::count() const { return static_cast<std::size_t>(state_->reader.count()); }

ValueRef ListItems::next() {
  const ValueView item = state_->reader.next();
  return {item.data, item.extents};
}

}  // namespace kernelcast::detail
