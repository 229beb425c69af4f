#include "cli/npy_writer.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/json_writer.hpp"
#include "cli/npy_reader.hpp"
#include "cli/numbers.hpp"
#include "cli/parts.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

constexpr char byte_order = std::endian::native == std::endian::little ? '<' : '>';

std::string tuple_of(std::span<const std::int64_t> extents) {
  return fmt::format("({}{})", fmt::join(extents, ", "), extents.size() == 1 ? "," : "");
}

std::string field_entry(std::string_view name, std::string_view type,
                        std::span<const std::int64_t> extents) {
  // JSON's strings are valid Python too.
  return extents.empty() ? fmt::format("({}, {})", json_string(name), type)
                         : fmt::format("({}, {}, {})", json_string(name), type, tuple_of(extents));
}

std::size_t field_bytes(const Field& field) {
  return size_bytes_of({field.element, static_cast<std::uint32_t>(field.extents.size())},
                       field.extents.data());
}

std::string dtype_of(const Element& element) {
  const Kind kind = element.kind;
  if (kind != Kind::record) {
    const char letter = kind == Kind::boolean ? 'b'
                        : is_signed(kind)     ? 'i'
                        : is_float(kind)      ? 'f'
                        : is_complex(kind)    ? 'c'
                                              : 'u';
    return fmt::format("'{}{}{}'", element.size_bytes == 1 ? '|' : byte_order, letter,
                       element.size_bytes);
  }
  std::vector<std::string> entries;
  std::size_t end = 0;
  const auto pad_to = [&](std::size_t offset) {
    if (offset > end) entries.push_back(fmt::format("('', '|V{}')", offset - end));
  };
  for (const Field& field : element.fields) {
    pad_to(field.offset_bytes);
    entries.push_back(field_entry(field.name, dtype_of(field.element), field.extents));
    end = field.offset_bytes + field_bytes(field);
  }
  pad_to(element.size_bytes);
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

/// Puts NaN in every float of the elements that fill `bytes`.
void mark_missing(const Element& element, std::span<std::byte> bytes) {
  if (element.size_bytes == 0) return;
  for (std::size_t offset = 0; offset < bytes.size(); offset += element.size_bytes) {
    if (is_float(element.kind)) read_number("nan", element.kind, &bytes[offset]);
    if (is_complex(element.kind)) read_number("nan+nanj", element.kind, &bytes[offset]);
    for (const Field& field : element.fields) {
      mark_missing(field.element, bytes.subspan(offset + field.offset_bytes, field_bytes(field)));
    }
  }
}

std::u32string characters_of(ValueView string) {
  std::u32string characters;
  std::string_view text = text_of({string.data, static_cast<std::size_t>(*string.extents)});
  while (!text.empty()) characters += take_character(text);
  return characters;
}

/// How one of the results is stored in each row.
struct Member {
  std::string dtype;
  std::vector<std::int64_t> extents;
  std::string missing;  ///< What stands for a row that failed; for strings, as long as any row.
};

Member string_member(const Results& results, const Column& column) {
  std::size_t longest = 1;
  for (std::int64_t row = 0; row < results.rows; ++row) {
    longest = std::max(longest, characters_of(column.row(row)).size());
  }
  return {fmt::format("'{}U{}'", byte_order, longest),
          {},
          std::string(longest * sizeof(char32_t), '\0')};
}

Member array_member(const Results& results, const Port& port, const Column& column) {
  const Type& type = port.type;
  std::optional<std::vector<std::int64_t>> shape;
  for (std::int64_t row = 0; type.rank > 0 && row < results.rows; ++row) {
    if (results.failure(row) != nullptr) continue;
    const std::span extents(column.row(row).extents, type.rank);
    if (!shape) shape.emplace(extents.begin(), extents.end());
    if (!std::ranges::equal(extents, *shape)) {
      throw ArgumentError(fmt::format(
          "a .npy file needs rows of one shape, but {} has both {} and {}; use .json or .csv",
          port.name, tuple_of(*shape), tuple_of(extents)));
    }
  }
  Member member{dtype_of(type.element), shape.value_or(std::vector<std::int64_t>(type.rank, 0))};
  if (results.failures != nullptr && !results.failures->empty()) {
    member.missing.resize(size_bytes_of(type, member.extents.data()));
    mark_missing(type.element, std::as_writable_bytes(std::span(member.missing)));
  }
  return member;
}

std::string header_of(std::string_view dtype, std::span<const std::int64_t> extents) {
  std::string text = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}", dtype,
                                 tuple_of(extents));
  const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  const char major = !ascii ? '\3' : text.size() > 65000 ? '\2' : '\1';
  const std::size_t length_bytes = major == 1 ? 2 : 4;
  std::string header = std::string(npy_magic) + major + '\0';
  const std::size_t before = header.size() + length_bytes;
  text.resize(round_up(before + text.size() + 1, 64) - before - 1, ' ');
  text += '\n';
  for (std::size_t index = 0; index < length_bytes; ++index) {
    header += static_cast<char>(text.size() >> (8 * index));
  }
  return header + text;
}

std::string header_of(const Results& results, std::span<const Member> members, RowAxis row_axis) {
  std::vector<std::int64_t> extents;
  if (row_axis == RowAxis::first) extents.push_back(results.rows);
  if (members.size() == 1) {
    extents.insert(extents.end(), members[0].extents.begin(), members[0].extents.end());
    return header_of(members[0].dtype, extents);
  }
  std::vector<std::string> entries;
  entries.reserve(members.size());
  Names names;
  for (std::size_t index = 0; index < members.size(); ++index) {
    entries.push_back(field_entry(names.claim(results.ports[index].name), members[index].dtype,
                                  members[index].extents));
  }
  return header_of(fmt::format("[{}]", fmt::join(entries, ", ")), extents);
}

}  // namespace

void check_fits_npy(std::span<const Port> ports) {
  for (const Port& port : ports) {
    if (!port.type.is_list()) continue;
    throw ArgumentError(fmt::format("{} is a {}, which a .npy file can't hold; use .json or .csv",
                                    port.name, describe(port.type)));
  }
}

std::string npy_of(const Results& results, RowAxis row_axis) {
  std::vector<Member> members;
  for (std::size_t index = 0; index < results.ports.size(); ++index) {
    const Port& port = results.ports[index];
    members.push_back(port.type.is_string() ? string_member(results, results.columns[index])
                                            : array_member(results, port, results.columns[index]));
  }
  std::string out = header_of(results, members, row_axis);
  for (std::int64_t row = 0; row < results.rows; ++row) {
    const bool failed = results.failure(row) != nullptr;
    for (std::size_t index = 0; index < members.size(); ++index) {
      const Type& type = results.ports[index].type;
      const ValueView value = results.columns[index].row(row);
      if (failed) {
        out += members[index].missing;
      } else if (type.is_string()) {
        std::u32string characters = characters_of(value);
        characters.resize(members[index].missing.size() / sizeof(char32_t));
        out += text_of(std::as_bytes(std::span(characters)));
      } else {
        out += text_of({value.data, size_bytes_of(type, value.extents)});
      }
    }
  }
  return out;
}

}  // namespace kernelcast::cli
