#include "kernel_registry/compiler/list_code.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

Type item_type_of(const Declared& list) { return Type{list.element, 1}.item(); }

/// A statement that declares `size`, the bytes of an item whose extents are in `shape`.
std::string item_size(const Type& item) {
  std::string code = fmt::format("const length size = {}", item.element.size_bytes);
  for (std::uint32_t axis = 0; axis < item.rank; ++axis) code += fmt::format(" * shape[{}]", axis);
  return code + ';';
}

/// Statements that set `item`, of type `item_type`, from the elements at `next`.
std::string item_reading(Form form, const Type& item) {
  std::vector<std::string> lengths;
  lengths.reserve(item.rank);
  for (std::uint32_t axis = 0; axis < item.rank; ++axis) {
    lengths.push_back(fmt::format("(length)shape[{}]", axis));
  }
  const auto shape = fmt::format("item_type::Shape{{{}}}", fmt::join(lengths, ", "));
  switch (form) {
    case Form::pointer:
      return "item = next;";
    case Form::view:
      return fmt::format("item = item_type((decltype(item.data()))next, {});", shape);
    case Form::array:
      return fmt::format("item = item_type({}); __builtin_memcpy(item.data(), next, size);", shape);
    case Form::vector:
      return "item.assign((item_type::value_type*)next, (item_type::value_type*)(next + size));";
    default:
      return "item = item_type((item_type::value_type*)next, (length)shape[0]);";
  }
}

/// Statements that declare the `shape` and `size` of `item`.
std::string item_measuring(Form form, const Type& item) {
  std::string code = "const length shape[] = {";
  if (form == Form::view || form == Form::array) {
    for (std::uint32_t axis = 0; axis < item.rank; ++axis) {
      code += fmt::format("item.extent({}),", axis);
    }
  } else {
    code += form == Form::pointer ? "item ? __builtin_strlen(item) : 0" : "item.size()";
  }
  return code + "};" + item_size(item);
}

/// A statement that copies the elements of `item` to `next`.
std::string item_writing(Form form, const Type& item) {
  if (form == Form::vector && item.element.kind == Kind::boolean) {
    return "for (length bit = 0; bit < size; ++bit) next[bit] = item[bit];";
  }
  return fmt::format("if (size) __builtin_memcpy(next, {}, size);",
                     form == Form::pointer ? "item" : "item.data()");
}

}  // namespace

std::string code_reading_list(const Declared& list, const std::string& type,
                              const std::string& name, std::size_t slot, bool lasting) {
  const Type item = item_type_of(list);
  // Not in a std::vector, which the source may not have included.
  constexpr const char* span_storage = R"(
    struct {name}_owner {{ {type}::value_type* items; ~{name}_owner() {{ {release} }} }}
        {name}_items{{::new {type}::value_type[{name}_count]}};
    {variable}({name}_items.items, {name}_count);)";
  const auto variable =
      fmt::format(fmt::runtime(lasting ? "{0}& {1} = *::new {0}" : "{0} {1}"), type, name);
  const bool is_span = list.form == Form::span;
  const auto storage =
      fmt::format(fmt::runtime(is_span ? span_storage : "{variable}({name}_count);"),
                  fmt::arg("name", name), fmt::arg("type", type), fmt::arg("variable", variable),
                  fmt::arg("release", lasting ? "" : "::delete[] items;"));
  return fmt::format(R"(
    const long long* {name}_end = (const long long*)((char*)data{slot} + extents{slot}[0]);
    const length {name}_count = extents{slot}[0] ? {name}_end[-1] : 0;
    {storage}
    if ({name}_count) {{
      typedef {type}::value_type item_type;
      char* next = (char*)data{slot};
      const long long* shape = {name}_end - 1 - {name}_count * {rank};
      for (length index = 0; index < {name}_count; ++index, shape += {rank}) {{
        item_type& item = {items}[index];
        {size} {read}
        next += size + {nul};
      }}
    }})",
                     fmt::arg("name", name), fmt::arg("slot", slot), fmt::arg("storage", storage),
                     fmt::arg("type", type), fmt::arg("rank", item.rank),
                     fmt::arg("items", is_span ? name + "_items.items" : name),
                     fmt::arg("size", item_size(item)),
                     fmt::arg("read", item_reading(list.item_form, item)),
                     fmt::arg("nul", item.is_string() ? 1 : 0));
}

// The lengths and the count take just as much room, so a copy of them is overwritten.
std::string code_pointing_to_strings(std::size_t slot) {
  return fmt::format(R"({{
    const long long none = 0;
    const char* next = (const char*)data{0};
    const long long* count = extents{0}[0] ? (const long long*)(next + extents{0}[0]) - 1 : &none;
    const long long* lengths = count - *count;
    const char** strings = (const char**){1}(lengths, 8 * (*count + 1));
    for (long long index = 0; index < *count; next += lengths[index++] + 1) strings[index] = next;
    strings[*count] = 0;
    data{0} = strings; }})",
                     slot, copy_symbol);
}

std::string code_writing_list(const Declared& list, const std::string& value) {
  const Type item = item_type_of(list);
  return fmt::format(R"(
    const length count = {value}.size();
    length total = count ? 8 * (count * {rank} + 1) : 0;
    for (const auto& item : {value}) {{ {measure} total += size + {nul}; }}
    total = (total + {alignment} - 1) / {alignment} * {alignment};
    struct owner {{ length* words; ~owner() {{ ::delete[] words; }} }}
        block{{::new length[total / 8]()}};
    if (count) {{
      char* next = (char*)block.words;
      length* table = block.words + total / 8 - 1 - count * {rank};
      for (const auto& item : {value}) {{
        {measure} {write}
        next += size + {nul};
        for (const length extent : shape) *table++ = extent;
      }}
      *table = count;
    }}
    const void* elements = block.words;
    const long long extents[] = {{(long long)total}};)",
                     fmt::arg("value", value), fmt::arg("rank", item.rank),
                     fmt::arg("measure", item_measuring(list.item_form, item)),
                     fmt::arg("write", item_writing(list.item_form, item)),
                     fmt::arg("nul", item.is_string() ? 1 : 0),
                     fmt::arg("alignment", list.element.alignment));
}

}  // namespace kernelcast::compiler
