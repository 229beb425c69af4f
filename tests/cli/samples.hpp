// Types, values and files that several of the command line's tests need.
#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>

#include "cli/json_writer.hpp"
#include "wire/value.hpp"

namespace kernelcast::testing {

/// struct { int8_t side; double strike; struct { float x; float y; } at; int16_t tags[2]; }
inline Element order_element() {
  const Element real = Element::of(Kind::float32);
  const Element point{Kind::record, 8, 4, {{"x", 0, real}, {"y", 4, real}}};
  return {Kind::record,
          32,
          8,
          {{"side", 0, Element::of(Kind::int8)},
           {"strike", 8, Element::of(Kind::float64)},
           {"at", 16, point},
           {"tags", 24, Element::of(Kind::int16), {2}}}};
}

inline std::string json_of(const Type& type, ValueView value) {
  std::string json;
  cli::append_json(json, type, value);
  return json;
}

inline std::string json_of(const Value& value) { return json_of(value.type(), value.view()); }

/// The numbers' bytes, in this machine's order.
template <class... Numbers>
std::string raw(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

inline std::string npy_with_header(const std::string& header, const std::string& data,
                                   char version = 1) {
  std::string file = std::string("\x93NUMPY") + version + '\0';
  for (int index = 0; index < (version == 1 ? 2 : 4); ++index) {
    file += static_cast<char>(header.size() >> (8 * index));
  }
  return file + header + data;
}

inline std::string npy(std::string_view dtype, std::string_view shape, const std::string& data,
                       std::string_view fortran_order = "False", char version = 1) {
  return npy_with_header(fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}\n", dtype,
                                     fortran_order, shape),
                         data, version);
}

}  // namespace kernelcast::testing
