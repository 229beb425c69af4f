#include "wire/value.hpp"

#include <fmt/core.h>

#include "support/bulk_copy.hpp"
#include "wire/extents.hpp"
#include "wire/list.hpp"

namespace kernelcast {

Value Value::copy_of(const Type& type, ValueView view) {
  return {type.element,
          {view.extents, view.extents + type.rank},
          Bytes::copy_of({view.data, size_bytes_of(type, view.extents)})};
}

std::size_t size_bytes_of(const Type& type, const std::int64_t* extents) {
  if (const auto size = checked_size_bytes(type, extents)) return *size;
  throw LimitError(
      fmt::format("an array of {} can't exist", describe(type.element, {extents, type.rank})));
}

std::size_t reserve_value(ByteSink& sink, std::size_t origin, const Type& type,
                          const std::int64_t* extents) {
  const std::size_t size = size_bytes_of(type, extents);
  pack_extents(sink, origin, {extents, type.rank});
  sink.pad(packed_alignment(type, size), origin);
  const std::size_t offset = sink.size();
  sink.extend(size);
  if (type.is_string()) sink.put('\0');
  return offset;
}

void pack_value(ByteSink& sink, std::size_t origin, const Type& type, ValueView value) {
  const std::size_t offset = reserve_value(sink, origin, type, value.extents);
  const std::size_t size = sink.size() - offset - (type.is_string() ? 1 : 0);
  copy_bulk(sink.data() + offset, {value.data, size});
}

ValueView unpack_value(ByteReader& reader, const Type& type) {
  const std::int64_t* extents = unpack_extents(reader, type.rank);
  const auto size = checked_size_bytes(type, extents);
  if (!size) throw FormatError("a packed array has impossible extents");
  reader.skip_padding(packed_alignment(type, *size));
  const std::byte* data = reader.take(*size).data();
  if (type.is_string() && reader.get<char>() != '\0') {
    throw FormatError("a packed string has no final NUL");
  }
  // A list that is only being passed over may be known without its items' type.
  if (type.is_list() && !type.element.fields.empty()) check_list(type, {data, *size});
  return {data, extents};
}

}  // namespace kernelcast
