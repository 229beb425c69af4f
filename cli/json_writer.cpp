#include "cli/json_writer.hpp"

#include <fmt/core.h>

#include "cli/numbers.hpp"
#include "wire/list.hpp"

namespace kernelcast::cli {
namespace {

void append_float(std::string& out, Kind kind, const std::byte* number) {
  const std::size_t start = out.size();
  append_number(out, kind, number);
  const std::string_view text = std::string_view(out).substr(start);
  // Many readers take "-0" for an integer, and lose its sign.
  const char* instead = text == "nan"    ? R"("NaN")"
                        : text == "inf"  ? R"("Infinity")"
                        : text == "-inf" ? R"("-Infinity")"
                        : text == "-0"   ? "-0.0"
                                         : nullptr;
  if (instead != nullptr) out.replace(start, std::string::npos, instead);
}

const std::byte* append_array(std::string& out, const Element& element,
                              std::span<const std::int64_t> extents, const std::byte* data);

void append_element(std::string& out, const Element& element, const std::byte* data) {
  if (element.kind == Kind::record) {
    out += '{';
    for (const Field& field : element.fields) {
      if (&field != element.fields.data()) out += ", ";
      append_json_string(out, field.name);
      out += ": ";
      append_array(out, field.element, field.extents, data + field.offset_bytes);
    }
    out += '}';
  } else if (is_complex(element.kind)) {
    out += R"({"real": )";
    append_float(out, half_of(element.kind), data);
    out += R"(, "imag": )";
    append_float(out, half_of(element.kind), data + (element.size_bytes / 2));
    out += '}';
  } else if (is_float(element.kind)) {
    append_float(out, element.kind, data);
  } else {
    append_number(out, element.kind, data);
  }
}

/// Returns the end of the array's data.
const std::byte* append_array(std::string& out, const Element& element,
                              std::span<const std::int64_t> extents, const std::byte* data) {
  if (extents.empty()) {
    append_element(out, element, data);
    return data + element.size_bytes;
  }
  out += '[';
  for (std::int64_t index = 0; index < extents.front(); ++index) {
    if (index > 0) out += ", ";
    data = append_array(out, element, extents.subspan(1), data);
  }
  out += ']';
  return data;
}

}  // namespace

void append_json(std::string& out, const Type& type, ValueView value) {
  if (type.is_string()) {
    append_json_string(out, text_of({value.data, static_cast<std::size_t>(*value.extents)}));
  } else if (type.is_list()) {
    ListReader items(type, value);
    out += '[';
    for (std::int64_t index = 0; index < items.count(); ++index) {
      if (index > 0) out += ", ";
      append_json(out, items.item_type(), items.next());
    }
    out += ']';
  } else {
    append_array(out, type.element, {value.extents, type.rank}, value.data);
  }
}

std::string json_of(const Timing& timing) {
  return fmt::format(R"({{"submit": {}, "queued": {}, "compile": {}, "transfer": {}, "run": {}, )"
                     R"("worker": {}, "memoized": {}}})",
                     timing.submit, timing.queued, timing.compile, timing.transfer, timing.run,
                     json_string(timing.worker), timing.memoized);
}

}  // namespace kernelcast::cli
