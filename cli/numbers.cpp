#include "cli/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <fmt/compile.h>

#include <kernelcast/error.hpp>

#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

enum class Fault : std::uint8_t { none, spelling, fraction, range };

/// Calls `action` with a zero of the type that `kind` stands for.
template <class Action>
auto with_type(Kind kind, Action action) {
  // clang-format off
  switch (kind) {
    case Kind::boolean: return action(bool{});
    case Kind::int8: return action(std::int8_t{});
    case Kind::int16: return action(std::int16_t{});
    case Kind::int32: return action(std::int32_t{});
    case Kind::int64: return action(std::int64_t{});
    case Kind::uint16: return action(std::uint16_t{});
    case Kind::uint32: return action(std::uint32_t{});
    case Kind::uint64: return action(std::uint64_t{});
    case Kind::float32: return action(float{});
    case Kind::float64: return action(double{});
    case Kind::complex64: return action(std::complex<float>{});
    case Kind::complex128: return action(std::complex<double>{});
    default: return action(std::uint8_t{});
  }
  // clang-format on
}

/// Takes a sign off `text`, and returns whether it was a minus.
bool take_sign(std::string_view& text) {
  constexpr std::string_view typeset_minus = "\xE2\x88\x92";
  const bool typeset = text.starts_with(typeset_minus);
  const bool minus = typeset || text.starts_with('-');
  if (minus || text.starts_with('+')) text.remove_prefix(typeset ? typeset_minus.size() : 1);
  return minus;
}

template <std::floating_point T>
Fault parse(std::string_view text, T& number) {
  const bool minus = take_sign(text);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::invalid_argument || end != text.end() || text.starts_with('-')) {
    return Fault::spelling;
  }
  if (error == std::errc::result_out_of_range) {
    // Too small is reported like too large, but it rounds like any other number.
    const std::string copy(text);
    if constexpr (std::is_same_v<T, float>) {
      number = std::strtof(copy.c_str(), nullptr);
    } else {
      number = std::strtod(copy.c_str(), nullptr);
    }
    if (std::isinf(number)) return Fault::range;
  }
  if (minus) number = -number;
  return Fault::none;
}

/// Reads "12.0" or "1.5e3", which has no sign, by moving its point rather than through a float.
Fault parse_whole_float(std::string_view text, std::uint64_t& size) {
  double rough = 0;
  if (text.empty() || text.front() == '+' || text.front() == '-') return Fault::spelling;
  if (const Fault fault = parse(text, rough); fault != Fault::none) return fault;
  if (!std::isfinite(rough) || rough < 0) return Fault::fraction;
  if (rough > 1e20) return Fault::range;

  const std::size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  std::string digits(text.substr(0, exponent_at));
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  size = 0;
  if (digits.find_first_not_of('0') == std::string::npos) return Fault::none;
  if (rough < 1) return Fault::fraction;

  const std::string exponent(text.substr(std::min(exponent_at + 1, text.size())));
  const auto length =
      static_cast<std::size_t>(static_cast<long>(point) + std::strtol(exponent.c_str(), {}, 10));
  if (digits.find_first_not_of('0', length) != std::string::npos) return Fault::fraction;
  digits.resize(length, '0');
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  return read.ec == std::errc{} ? Fault::none : Fault::range;
}

template <std::integral T>
Fault parse(std::string_view text, T& number) {
  const bool minus = take_sign(text);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  std::uint64_t size = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (hex ? 2 : 0), text.end(), size, hex ? 16 : 10);
  if (error == std::errc::invalid_argument || end != text.end()) {
    if (const Fault fault = parse_whole_float(text, size); fault != Fault::none) return fault;
  } else if (error != std::errc{}) {
    return Fault::range;
  }
  const auto most = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
  if (size > (!minus ? most : std::is_signed_v<T> ? most + 1 : 0)) return Fault::range;
  number = static_cast<T>(minus ? 0 - size : size);
  return Fault::none;
}

Fault parse(std::string_view text, bool& flag) {
  const std::string word = lower_case(text);
  flag = word == "true" || word == "1" || word == "yes";
  return flag || word == "false" || word == "0" || word == "no" ? Fault::none : Fault::spelling;
}

template <class T>
Fault parse(std::string_view text, std::complex<T>& number) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  T real = 0;
  T imaginary = 0;
  Fault fault = parse(text, real);
  if (fault == Fault::spelling && (text.ends_with('j') || text.ends_with('i'))) {
    text.remove_suffix(1);
    std::size_t sign = text.find_last_of("+-");
    if (sign != std::string_view::npos && sign > 0 && (text[sign - 1] | 0x20) == 'e') {
      sign = text.find_last_of("+-", sign - 1);
    }
    if (sign == std::string_view::npos) sign = 0;
    real = 0;
    fault = sign == 0 ? Fault::none : parse(text.substr(0, sign), real);
    if (fault == Fault::none) fault = parse(text.substr(sign), imaginary);
  }
  number = {real, imaginary};
  return fault;
}

template <class T>
[[noreturn]] void refuse(std::string_view text, Kind kind, Fault fault) {
  const std::string type = describe(Element::of(kind == Kind::byte ? Kind::uint8 : kind));
  std::string problem = fmt::format("is too large for {}", type);
  if (fault == Fault::range) {
    if constexpr (std::is_integral_v<T>) {
      problem = fmt::format("doesn't fit {}, which holds {} to {}", type,
                            +std::numeric_limits<T>::min(), +std::numeric_limits<T>::max());
    }
  } else if (kind == Kind::boolean) {
    problem = "is neither true nor false";
  } else if (is_complex(kind)) {
    problem = "is not a complex number such as 1+2j";
  } else {
    problem = fmt::format("is not a {}number ({})", std::is_integral_v<T> ? "whole " : "", type);
  }
  throw ArgumentError(fmt::format("{} {}", in_quotes(text), problem));
}

template <class T>
void append(std::string& out, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number)) number = std::abs(number);
  }
  std::array<char, 32> text{};
  out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}"), number));
}

template <class T>
void append(std::string& out, std::complex<T> number) {
  append(out, number.real());
  if (!std::signbit(number.imag()) || std::isnan(number.imag())) out += '+';
  append(out, number.imag());
  out += 'j';
}

}  // namespace

void read_number(std::string_view text, Kind kind, std::byte* out) {
  with_type(kind, [&]<class T>(T number) {
    const Fault fault = parse(trimmed(text), number);
    if (fault != Fault::none) refuse<T>(text, kind, fault);
    std::memcpy(out, &number, sizeof number);
  });
}

bool is_number(std::string_view text) {
  std::complex<double> number;
  return parse(text, number) != Fault::spelling;
}

void append_number(std::string& out, Kind kind, const std::byte* number) {
  if (kind == Kind::boolean) {
    out += *number != std::byte{0} ? "true" : "false";
    return;
  }
  with_type(kind, [&](auto value) {
    std::memcpy(&value, number, sizeof value);
    append(out, value);
  });
}

}  // namespace kernelcast::cli
