#include "cli/npy_reader.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

#include <fmt/core.h>

#include "cli/literal.hpp"
#include "cli/text.hpp"
#include "wire/extents.hpp"

namespace kernelcast::cli {
namespace {

using Form = Literal::Form;

constexpr std::size_t max_header_bytes = std::size_t{1} << 20;

[[noreturn]] void damaged(std::string_view problem) {
  throw ArgumentError(fmt::format("its header is damaged: {}", problem));
}

std::size_t read_size(std::string_view text) {
  std::size_t size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc{} || end != text.end() || size >= impossible_bytes) {
    damaged(fmt::format("{} is not a possible size", in_quotes(text)));
  }
  return size;
}

std::vector<std::int64_t> read_shape(const Literal& shape) {
  if (shape.form != Form::list) damaged("a shape is not a tuple");
  if (shape.items.size() > max_rank) {
    throw LimitError(fmt::format("it has {} axes; the limit is {}", shape.items.size(), max_rank));
  }
  std::vector<std::int64_t> extents;
  for (const Literal& item : shape.items) {
    std::string_view text = item.text;
    if (text.ends_with('L')) text.remove_suffix(1);  // As Python 2 wrote it.
    extents.push_back(static_cast<std::int64_t>(read_size(text)));
  }
  return extents;
}

/// Axes of length zero are checked as if they had length one, so that no stride overflows.
std::size_t array_bytes(std::size_t element_bytes, std::span<const std::int64_t> extents) {
  std::size_t size = std::max<std::size_t>(element_bytes, 1);
  bool empty = element_bytes == 0;
  for (const std::int64_t extent : extents) {
    empty = empty || extent == 0;
    if (__builtin_mul_overflow(size, std::max<std::int64_t>(extent, 1), &size) ||
        size >= impossible_bytes) {
      throw LimitError("its shape is larger than any array");
    }
  }
  return empty ? 0 : size;
}

/// From a type string, such as "<f8".
ForeignElement read_plain_element(std::string_view code) {
  constexpr char foreign_order = std::endian::native == std::endian::little ? '>' : '<';
  ForeignElement element{.swapped = code.starts_with(foreign_order)};
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  if (code.starts_with('O')) {
    throw ArgumentError(
        "it holds Python objects; save an array of numbers, such as array.astype(float)");
  }
  // The first five are in the order of Family.
  constexpr std::string_view letters = "biufcSUVMm";
  const std::size_t letter = code.empty() ? std::string_view::npos : letters.find(code.front());
  if (letter == std::string_view::npos) damaged("unknown type " + in_quotes(code));
  element.family = letter < 5 ? static_cast<Family>(letter) : Family::other;
  element.size_bytes = read_size(code.substr(1, code.find('[') - 1)) * (code[0] == 'U' ? 4 : 1);
  element.name = code[0] == 'M'   ? "datetime64"
                 : code[0] == 'm' ? "timedelta64"
                 : code[0] == 'V' ? "void"
                                  : "text";
  return element;
}

ForeignElement read_element(const Literal& description) {
  if (description.form == Form::string) return read_plain_element(description.text);
  if (description.form != Form::list) damaged("a type is neither a string nor a list");
  ForeignElement record{Family::record, 0};
  for (const Literal& entry : description.items) {
    const auto& parts = entry.items;
    if (parts.size() != 2 && parts.size() != 3) damaged("a field is not (name, type)");
    // A field with a title has (title, name) for its name.
    ForeignField field{parts[0].items.empty() ? parts[0].text : parts[0].items.back().text,
                       record.size_bytes, read_element(parts[1])};
    if (parts.size() == 3) field.extents = read_shape(parts[2]);
    record.size_bytes += array_bytes(field.element.size_bytes, field.extents);
    if (record.size_bytes >= impossible_bytes)
      throw LimitError("its fields are larger than any array");
    if (!field.name.empty()) record.fields.push_back(std::move(field));  // Else it is padding.
  }
  return record;
}

ByteSpan take(ByteReader& reader, std::size_t count, std::string_view what) {
  if (count > reader.remaining()) {
    throw ArgumentError(fmt::format("it is cut short: its {} needs {} bytes, and there are {}",
                                    what, count, reader.remaining()));
  }
  return reader.take(count);
}

Literal read_header(ByteReader& reader) {
  const ByteSpan version = take(reader, 2, "header");
  const auto major = std::to_integer<int>(version[0]);
  if (major < 1 || major > 3) {
    throw ArgumentError(fmt::format("its format is version {}, and 1 to 3 are known", major));
  }
  std::size_t length = 0;
  const ByteSpan digits = take(reader, major == 1 ? 2 : 4, "header");
  for (std::size_t index = 0; index < digits.size(); ++index) {
    length |= std::to_integer<std::size_t>(digits[index]) << (8 * index);
  }
  if (length > max_header_bytes) {
    throw LimitError(fmt::format("its header claims to be {} bytes long; the limit is {}", length,
                                 max_header_bytes));
  }

  std::string text;
  for (const std::byte byte : take(reader, length, "header")) {
    if (major == 3) {
      text += static_cast<char>(byte);
    } else {
      append_utf8(text, std::to_integer<char32_t>(byte));  // From Latin-1.
    }
  }
  try {
    return parse_literal(text);
  } catch (const ArgumentError& error) {
    damaged(error.what());
  }
}

ForeignArray read_array(ByteSpan content) {
  if (text_of(content).starts_with("PK")) {
    throw ArgumentError("it is an archive, as numpy.savez writes; save one array with numpy.save");
  }
  if (!text_of(content).starts_with(npy_magic)) throw ArgumentError("it is not a .npy file");
  ByteReader reader(content.subspan(npy_magic.size()));
  const Literal header = read_header(reader);
  const auto entry = [&](std::string_view key) -> const Literal& {
    const Literal* found = header.member(key);
    if (found == nullptr) damaged(fmt::format("it has no {}", key));
    return *found;
  };
  const std::string& order = entry("fortran_order").text;
  if (order != "True" && order != "False") damaged("fortran_order is neither True nor False");

  ForeignArray array{nullptr, read_element(entry("descr")), read_shape(entry("shape"))};
  array.data = take(reader, array_bytes(array.element.size_bytes, array.extents), "array").data();
  const std::size_t rank = array.extents.size();
  array.strides_bytes.resize(rank);
  auto stride = static_cast<std::int64_t>(array.element.size_bytes);
  for (std::size_t step = 0; step < rank; ++step) {
    const std::size_t axis = order == "True" ? step : rank - 1 - step;
    array.strides_bytes[axis] = stride;
    stride *= array.extents[axis];
  }
  return array;
}

}  // namespace

ForeignArray read_npy(ByteSpan content, std::string_view name) {
  try {
    return read_array(content);
  } catch (const LimitError& error) {
    throw LimitError(fmt::format("can't read {}: {}", name, error.what()));
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("can't read {}: {}", name, error.what()));
  }
}

}  // namespace kernelcast::cli
