// Keys made of these descriptions are on disk: a change here makes every memoized call run again.
#include "store/call_description.hpp"

#include <stdexcept>

#include "kernel_registry/link_conversion.hpp"
#include "store/content_digest.hpp"
#include "wire/extents.hpp"

namespace kernelcast::store {
namespace {

void put_element(Buffer& head, const Element& element) {
  head.put(element.kind);
  head.put(element.size_bytes);
  head.put<std::uint64_t>(element.fields.size());
  for (const Field& field : element.fields) {
    head.put(field.offset_bytes);
    head.put<std::uint64_t>(field.extents.size());
    head.append(std::as_bytes(std::span(field.extents)));
    put_element(head, field.element);
  }
}

void put_link(Buffer& head, const Link& link) {
  head.put<std::uint64_t>(link.members.size());
  head.put(link.member);
  for (const Type& type : link.members) {
    put_element(head, type.element);
    head.put(type.rank);
    // It decides where a member is among others. A lone one's place follows from the length.
    if (link.members.size() > 1) head.put(type.element.alignment);
  }
}

/// As if of what `pack_value` writes.
Digest digest_of_value(const Type& type, ValueView value) {
  const std::size_t size_bytes = size_bytes_of(type, value.extents);
  Buffer before;
  pack_extents(before, 0, {value.extents, type.rank});
  before.pad(packed_alignment(type, size_bytes));
  constexpr std::byte nul{};
  return content_digest_of_parts(
      {before.span(), {value.data, size_bytes}, {&nul, type.is_string() ? 1U : 0U}});
}

}  // namespace

Buffer describe_call(std::span<const Port> inputs, std::span<const LinkedArgument> arguments) {
  Buffer head;
  Buffer description;
  description.put(Digest());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    const auto& [value, leading] = arguments[input];
    head.put(leading);
    if (const auto* link = std::get_if<Link>(&value)) {
      put_link(head, *link);
      head.append(
          field_plan(link->members[link->member].element, inputs[input].type.element).span());
      description.put(Digest());
    } else if (const auto* view = std::get_if<ValueView>(&value)) {
      const Type type{inputs[input].type.element, inputs[input].type.rank + leading};
      put_link(head, {{&type, 1}, 0});
      description.put(digest_of_value(type, *view));
    } else {
      throw std::logic_error("a memoized map describes each row as a call of its own");
    }
  }
  description.put_at(0, digest_of(head.span()));
  return description;
}

}  // namespace kernelcast::store
