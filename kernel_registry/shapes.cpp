#include "kernel_registry/shapes.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/limits.hpp"

namespace kernelcast {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool starts_name(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  // Identifiers may be in UTF-8.
  return std::isalpha(code) != 0 || letter == '_' || letter == '$' || code >= 0x80;
}

std::optional<Role> direction_named(std::string_view word) {
  if (word == "in") return Role::input;
  if (word == "out") return Role::output;
  if (word == "inout") return Role::inout;
  return std::nullopt;
}

class ShapesParser {
 public:
  explicit ShapesParser(std::string_view text) : text_(text) {}

  std::vector<Shape> shapes() {
    std::vector<Shape> all;
    while (!at_end()) {
      Shape next = shape();
      if (std::ranges::find(all, next.name, &Shape::name) != all.end()) {
        throw CompileError(fmt::format("shapes \"{}\": {} is given twice", text_, next.name));
      }
      all.push_back(std::move(next));
      if (!accept(',')) accept(';');
    }
    return all;
  }

 private:
  Shape shape() {
    Shape result;
    result.name = name("a parameter's name");
    // Parameters are often called `in` and `out`, so these are directions only before a name.
    if (direction_named(result.name) && starts_name(peek())) {
      result.direction = direction_named(result.name);
      result.name = name("a parameter's name");
    }
    if (accept('[')) {
      result.axes.emplace();
      if (!accept(']')) axes(*result.axes);
    }
    if (accept(':')) result.trim = name("an output's name or 'return'");
    if (!result.direction && !result.axes) {
      fail(direction_named(result.name) ? "a parameter's name"
                                        : fmt::format("'[' after {}", result.name));
    }
    return result;
  }

  /// Reads both "m,k]" and "m][k]".
  void axes(std::vector<Formula>& result) {
    do {
      do {
        sum(result.emplace_back(), 0);
      } while (accept(','));
      if (!accept(']')) fail("',' or ']'");
    } while (accept('['));
  }

  void sum(Formula& formula, int depth) {
    product(formula, depth);
    while (peek() == '+' || peek() == '-') {
      const auto op = text_[position_++] == '+' ? Term::Op::add : Term::Op::subtract;
      product(formula, depth);
      formula.push_back({op});
    }
  }

  void product(Formula& formula, int depth) {
    operand(formula, depth);
    while (peek() == '*' || peek() == '/') {
      const auto op = text_[position_++] == '*' ? Term::Op::multiply : Term::Op::divide;
      operand(formula, depth);
      formula.push_back({op});
    }
  }

  void operand(Formula& formula, int depth) {
    if (accept('(')) {
      if (depth == max_shape_nesting) {
        throw LimitError(fmt::format("shapes \"{}\": parentheses are nested over {} deep", text_,
                                     max_shape_nesting));
      }
      sum(formula, depth + 1);
      if (!accept(')')) fail("')'");
    } else if (is_digit(peek())) {
      std::int64_t number = 0;
      const auto [end, error] =
          std::from_chars(text_.data() + position_, text_.data() + text_.size(), number);
      if (error != std::errc()) fail("a number that fits 64 bits");
      position_ = static_cast<std::size_t>(end - text_.data());
      formula.push_back({Term::Op::number, number});
    } else {
      formula.push_back({Term::Op::variable, 0, name("a name or a number")});
    }
  }

  std::string name(std::string_view expected) {
    if (!starts_name(peek())) fail(expected);
    const std::size_t start = position_;
    while (position_ < text_.size() &&
           (starts_name(text_[position_]) || is_digit(text_[position_]))) {
      ++position_;
    }
    return std::string(text_.substr(start, position_ - start));
  }

  bool at_end() {
    position_ = std::min(text_.find_first_not_of(" \t\r\n", position_), text_.size());
    return position_ == text_.size();
  }

  char peek() { return at_end() ? '\0' : text_[position_]; }

  bool accept(char letter) {
    if (peek() != letter) return false;
    ++position_;
    return true;
  }

  [[noreturn]] void fail(std::string_view expected) {
    const auto place = at_end() ? "the end" : fmt::format("\"{}\"", text_.substr(position_));
    throw CompileError(
        fmt::format(R"(shapes "{}": expected {} at {}; shapes look like "x[n] out y[n-1]")", text_,
                    expected, place));
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace

std::vector<Shape> parse_shapes(std::string_view text) {
  if (text.size() > max_shapes_bytes) {
    throw LimitError(
        fmt::format("shapes is {} bytes long; the limit is {}", text.size(), max_shapes_bytes));
  }
  return ShapesParser(text).shapes();
}

}  // namespace kernelcast
