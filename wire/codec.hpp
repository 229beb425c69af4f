// msgpack for plain structs. This header is slow to compile: include it from source files only.
//
// A struct takes part by having `auto fields() { return std::tie(...); }`, and travels as an array
// of those fields. A public struct has a free function `fields_of` instead. A reader needs every
// field that it knows, and passes over any more.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include "support/bytes.hpp"

namespace kernelcast::codec {

/// The stream that msgpack's packer writes to.
struct Stream {
  ByteSink& sink;
  void write(const char* data, std::size_t size) { sink.append(bytes_of({data, size})); }
};
using Packer = msgpack::packer<Stream>;

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_byte_array = false;
template <std::size_t N>
inline constexpr bool is_byte_array<std::array<std::uint8_t, N>> = true;

template <class T>
auto fields_of(T& value) -> decltype(value.fields()) {
  return value.fields();
}

/// `size` as msgpack's 32-bit length. Throws LimitError.
std::uint32_t length_of(std::size_t size);
void write_binary(Packer& packer, ByteSpan bytes);

/// Parses one object, in memory bounded by the number of bytes left. Throws FormatError.
msgpack::object_handle parse_next(ByteReader& reader);
/// Likewise for one that fills `bytes`.
msgpack::object_handle parse(ByteSpan bytes);
/// These throw FormatError for an object of another type. What they return points into it.
ByteSpan read_binary(const msgpack::object& object);
std::span<const msgpack::object> read_array(const msgpack::object& object, std::size_t at_least);
[[noreturn]] void throw_mismatch();

template <class T>
void write(Packer& packer, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    value ? packer.pack_true() : packer.pack_false();
  } else if constexpr (std::is_enum_v<T>) {
    write(packer, static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    packer.pack_double(value);
  } else if constexpr (std::is_signed_v<T>) {
    packer.pack_int64(value);
  } else if constexpr (std::is_unsigned_v<T>) {
    packer.pack_uint64(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    packer.pack_str(length_of(value.size())).pack_str_body(value.data(), length_of(value.size()));
  } else if constexpr (std::is_same_v<T, Bytes>) {
    write_binary(packer, value.span());
  } else if constexpr (is_byte_array<T>) {
    write_binary(packer, std::as_bytes(std::span(value)));
  } else if constexpr (is_a<T, std::optional>) {
    value ? write(packer, *value) : void(packer.pack_nil());
  } else if constexpr (is_a<T, std::vector>) {
    packer.pack_array(length_of(value.size()));
    for (const auto& item : value) write(packer, item);
  } else {
    // One `fields` serves both directions; nothing is changed through it here.
    const auto fields = fields_of(const_cast<T&>(value));
    packer.pack_array(std::tuple_size_v<decltype(fields)>);
    std::apply([&](const auto&... field) { (write(packer, field), ...); }, fields);
  }
}

template <class T>
T read_number(const msgpack::object& object) {
  const auto narrowed = [](auto number) {
    if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<T>(number)) throw_mismatch();
    }
    return static_cast<T>(number);
  };
  // A whole-valued float is packed as an integer, so a float may come as either.
  if (object.type == msgpack::type::POSITIVE_INTEGER) return narrowed(object.via.u64);
  if (object.type == msgpack::type::NEGATIVE_INTEGER) return narrowed(object.via.i64);
  if (std::is_floating_point_v<T> &&
      (object.type == msgpack::type::FLOAT64 || object.type == msgpack::type::FLOAT32)) {
    return static_cast<T>(object.via.f64);
  }
  throw_mismatch();
}

template <class T>
void read(const msgpack::object& object, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    if (object.type != msgpack::type::BOOLEAN) throw_mismatch();
    value = object.via.boolean;
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(read_number<std::underlying_type_t<T>>(object));
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = read_number<T>(object);
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (object.type != msgpack::type::STR) throw_mismatch();
    value.assign(object.via.str.ptr, object.via.str.size);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    value = Bytes::copy_of(read_binary(object));
  } else if constexpr (is_byte_array<T>) {
    const ByteSpan bytes = read_binary(object);
    if (bytes.size() != value.size()) throw_mismatch();
    std::memcpy(value.data(), bytes.data(), bytes.size());
  } else if constexpr (is_a<T, std::optional>) {
    object.is_nil() ? value.reset() : read(object, value.emplace(typename T::value_type{}));
  } else if constexpr (is_a<T, std::vector>) {
    value.clear();
    for (const auto& item : read_array(object, 0)) read(item, value.emplace_back());
  } else {
    auto fields = fields_of(value);
    [[maybe_unused]] auto item = read_array(object, std::tuple_size_v<decltype(fields)>).begin();
    std::apply([&](auto&... field) { (read(*item++, field), ...); }, fields);
  }
}

template <class T>
void encode(ByteSink& sink, const T& value) {
  Stream stream{sink};
  Packer packer(stream);
  write(packer, value);
}

/// Throws FormatError. An enum is not checked against its enumerators.
template <class T>
T decode(ByteSpan bytes) {
  T value{};
  read(parse(bytes).get(), value);
  return value;
}

}  // namespace kernelcast::codec
