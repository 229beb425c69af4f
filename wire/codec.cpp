#include "wire/codec.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>
#include <msgpack/null_visitor.hpp>

namespace kernelcast::codec {
namespace {

constexpr std::size_t max_depth = 16;
constexpr std::size_t max_array_items = std::size_t{1} << 20;

/// In all of a message's arrays together. An item of one byte takes 24 once it is parsed.
constexpr std::size_t max_items = 8 * max_array_items;

/// Adds up what arrays claim, and allocates nothing for them.
struct ItemCounter : msgpack::null_visitor {
  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): msgpack binds these statically.
  bool start_array(std::uint32_t size) {
    items += size;
    if (items > max_items) throw FormatError(fmt::format("a message has over {} items", max_items));
    return ++depth <= max_depth;
  }
  bool end_array() {
    --depth;
    return true;
  }
  static bool start_map(std::uint32_t size) { return size == 0; }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  std::size_t items = 0;
  std::size_t depth = 0;
};

/// Strings and binaries stay where they are: whoever reads them makes the one copy.
bool leave_in_place(msgpack::type::object_type /*type*/, std::size_t /*size*/, void* /*user*/) {
  return true;
}

}  // namespace

std::uint32_t length_of(std::size_t size) {
  if (size > std::numeric_limits<std::uint32_t>::max()) {
    throw LimitError(fmt::format("{} bytes are too many for one field of a message", size));
  }
  return static_cast<std::uint32_t>(size);
}

void write_binary(Packer& packer, ByteSpan bytes) {
  const std::uint32_t length = length_of(bytes.size());
  packer.pack_bin(length).pack_bin_body(reinterpret_cast<const char*>(bytes.data()), length);
}

msgpack::object_handle parse_next(ByteReader& reader) {
  // msgpack allocates an array from its claimed length, before it reads any item.
  const std::size_t size = reader.remaining();
  const auto* const start = reinterpret_cast<const char*>(ByteReader(reader).take(size).data());
  const msgpack::unpack_limit limit(std::min(size, max_array_items), 0, size, size, 0, max_depth);
  try {
    if (size > max_array_items) {
      // Whatever else stops this pass stops the next at the same place.
      ItemCounter counter;
      msgpack::parse(start, size, counter);
    }
    std::size_t offset = 0;
    auto parsed = msgpack::unpack(start, size, offset, leave_in_place, nullptr, limit);
    reader.take(offset);
    return parsed;
  } catch (const msgpack::unpack_error& error) {
    throw FormatError(fmt::format("a message is not valid msgpack: {}", error.what()));
  } catch (const std::bad_alloc&) {
    throw FormatError("a message claims more items than fit in memory");
  }
}

msgpack::object_handle parse(ByteSpan bytes) {
  ByteReader reader(bytes);
  auto parsed = parse_next(reader);
  if (!reader.done()) throw FormatError("a message has bytes after its end");
  return parsed;
}

ByteSpan read_binary(const msgpack::object& object) {
  if (object.type != msgpack::type::BIN) throw_mismatch();
  return bytes_of({object.via.bin.ptr, object.via.bin.size});
}

std::span<const msgpack::object> read_array(const msgpack::object& object, std::size_t at_least) {
  if (object.type != msgpack::type::ARRAY || object.via.array.size < at_least) throw_mismatch();
  return {object.via.array.ptr, object.via.array.size};
}

void throw_mismatch() { throw FormatError("a field of a message is missing or of the wrong type"); }

}  // namespace kernelcast::codec
