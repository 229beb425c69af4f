#include "kernel_registry/compiler/ir_shapes.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {
namespace {

Kind kind_named(std::string_view word, std::string_view name, std::string_view text) {
  std::vector<std::string> words;
  for (int number = 0; number < static_cast<int>(Kind::record); ++number) {
    const auto kind = static_cast<Kind>(number);
    words.push_back(describe(Element::of(kind)));
    if (words.back() == word) return kind;
  }
  throw CompileError(fmt::format(R"(shapes "{}": expected a type after "{}:", but found "{}"; the )"
                                 "types are {}",
                                 text, name, word, fmt::join(words, ", ")));
}

void skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// Takes the spaces around it too.
std::string_view take_word(std::string_view& text) {
  skip_spaces(text);
  const auto word = text.substr(0, std::ranges::find_if_not(text, is_name_letter) - text.begin());
  text.remove_prefix(word.size());
  skip_spaces(text);
  return word;
}

}  // namespace

bool is_name_letter(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return std::isalnum(code) != 0 || letter == '_' || letter == '$' || code >= 0x80;
}

TypedShapes parse_typed_shapes(std::string_view text) {
  TypedShapes typed;
  std::set<std::string> bracketless;
  // A colon after a name gives a type, and one after a bracket a trim. Less the types, the text is
  // as it would be for C.
  std::string plain;
  for (std::string_view rest = text; !rest.empty();) {
    if (!is_name_letter(rest.front())) {
      plain += rest.front();
      rest.remove_prefix(1);
      continue;
    }
    const std::string name(take_word(rest));
    plain += name;
    if (rest.starts_with(':')) {
      rest.remove_prefix(1);
      typed.kinds[name] = kind_named(take_word(rest), name, text);
      if (!rest.starts_with('[')) {
        bracketless.insert(name);
        plain += "[]";
      }
    }
    if (!rest.empty() && is_name_letter(rest.front())) plain += ' ';
  }
  typed.shapes = parse_shapes(plain);
  for (Shape& shape : typed.shapes) {
    if (bracketless.contains(shape.name)) shape.axes.reset();
  }
  std::erase_if(typed.shapes, [](const Shape& shape) {
    return shape.name == "return" && !shape.axes && !shape.direction && shape.trim.empty();
  });
  return typed;
}

}  // namespace kernelcast::compiler
