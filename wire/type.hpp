// The types of the values that kernels take and return.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace kernelcast {

/// What an array is made of. The numbers are stored in definitions, so they never change.
enum class Kind : std::uint8_t {
  boolean = 0,
  int8 = 1,
  int16 = 2,
  int32 = 3,
  int64 = 4,
  uint8 = 5,
  uint16 = 6,
  uint32 = 7,
  uint64 = 8,
  float32 = 9,
  float64 = 10,
  complex64 = 11,
  complex128 = 12,
  text = 13,  ///< Only at rank 1, where it is a string.
  byte = 14,  ///< Only at rank 1, where it is a bytes value.
  record = 15,
  list = 16,  ///< Only at rank 1, where its bytes are a list: see wire/list.hpp.
};

constexpr bool is_signed(Kind kind) { return kind >= Kind::int8 && kind <= Kind::int64; }
constexpr bool is_unsigned(Kind kind) { return kind >= Kind::uint8 && kind <= Kind::uint64; }
constexpr bool is_integer(Kind kind) { return is_signed(kind) || is_unsigned(kind); }
constexpr bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_complex(Kind kind) { return kind == Kind::complex64 || kind == Kind::complex128; }

struct Field;

/// A number, a character, a byte or a struct, laid out as the C compiler does.
struct Element {
  Kind kind = Kind::float64;
  std::uint32_t size_bytes = 8;
  std::uint32_t alignment = 8;  ///< A power of two, up to 64.
  std::vector<Field> fields;    ///< A record's by offset, or the one that describes a list's items.

  /// Any kind but a record or a list.
  static Element of(Kind kind);
};

struct Field {
  std::string name;  ///< A label: no part of a kernel's ID.
  std::uint32_t offset_bytes = 0;
  Element element;
  std::vector<std::int64_t> extents;  ///< Of a fixed array; empty for one element.
};

/// An array of `rank` axes. Rank 0 is one element.
struct Type {
  Element element;
  std::uint32_t rank = 0;

  static Type of(Kind kind, std::uint32_t rank = 0) { return {Element::of(kind), rank}; }
  static Type string() { return of(Kind::text, 1); }
  static Type bytes() { return of(Kind::byte, 1); }
  /// `item` is a string, bytes, or an array of rank 1 and up.
  static Type list_of(const Type& item);

  [[nodiscard]] bool is_string() const { return element.kind == Kind::text; }
  [[nodiscard]] bool is_bytes() const { return element.kind == Kind::byte; }
  [[nodiscard]] bool is_list() const { return element.kind == Kind::list; }
  /// Whether its one axis only counts its bytes, as in a string, bytes or a list.
  [[nodiscard]] bool is_opaque() const { return is_string() || is_bytes() || is_list(); }
  /// The type of a list's items.
  [[nodiscard]] Type item() const;
};

constexpr std::uint32_t max_rank = 32;

/// "float64", "string" or "{x: float64, tags: int32[4]}".
std::string describe(const Element& element);
/// "float64[:,:]" or "list of string".
std::string describe(const Type& type);
/// "float64[3,4]".
std::string describe(const Element& element, std::span<const std::int64_t> extents);

}  // namespace kernelcast
