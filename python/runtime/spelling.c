// Writes numbers, strings and arrays as Python spells them.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

void kernelcast_write_bool(int32_t value) { kernelcast_write_text(value ? "True" : "False"); }

void kernelcast_write_signed(int64_t value) {
  char text[24];
  kernelcast_write(text, snprintf(text, sizeof text, "%" PRId64, value));
}

void kernelcast_write_unsigned(uint64_t value) {
  char text[24];
  kernelcast_write(text, snprintf(text, sizeof text, "%" PRIu64, value));
}

/// The number digits * 10^exponent.
typedef struct {
  uint64_t digits;
  int exponent;
} Decimal;

// Text with a decimal point is never parsed, since the locale decides what that is.
static Decimal rounded(double value, int count) {
  char text[48];
  snprintf(text, sizeof text, "%.*e", count - 1, value);
  Decimal decimal = {0, 0};
  const char* next = text;
  for (; *next != 'e'; ++next) {
    if (*next >= '0' && *next <= '9') decimal.digits = decimal.digits * 10 + (*next - '0');
  }
  for (const char* digit = next + 2; *digit; ++digit) {
    decimal.exponent = decimal.exponent * 10 + (*digit - '0');
  }
  decimal.exponent = (next[1] == '-' ? -decimal.exponent : decimal.exponent) - (count - 1);
  return decimal;
}

static bool reads_as(Decimal decimal, double value, bool single) {
  char text[48];
  snprintf(text, sizeof text, "%" PRIu64 "e%d", decimal.digits, decimal.exponent);
  return (single ? strtof(text, NULL) : strtod(text, NULL)) == value;
}

static Decimal shortest(double value, bool single) {
  for (int count = 1; count < 17; ++count) {
    Decimal decimal = rounded(value, count);
    if (reads_as(decimal, value, single)) return decimal;
    // At a power of two, more numbers above the value round to it than below.
    ++decimal.digits;
    if (reads_as(decimal, value, single)) return decimal;
  }
  return rounded(value, 17);
}

static void write_zeros(int count) {
  for (int i = 0; i < count; ++i) kernelcast_write_text("0");
}

/// `ending` follows a whole number.
static void write_real(double value, bool single, const char* ending) {
  if (signbit(value) && !isnan(value)) kernelcast_write_text("-");
  if (!isfinite(value)) return kernelcast_write_text(isnan(value) ? "nan" : "inf");
  const Decimal decimal = shortest(fabs(value), single);
  char digits[24];
  const int count = snprintf(digits, sizeof digits, "%" PRIu64, decimal.digits);
  const int point = count + decimal.exponent;
  if (point < -3 || point > 16) {
    char text[48];
    const char* dot = count > 1 ? "." : "";
    snprintf(text, sizeof text, "%c%s%se%+03d", digits[0], dot, digits + 1, point - 1);
    kernelcast_write_text(text);
  } else if (point <= 0) {
    kernelcast_write_text("0.");
    write_zeros(-point);
    kernelcast_write_text(digits);
  } else if (point < count) {
    kernelcast_write(digits, point);
    kernelcast_write_text(".");
    kernelcast_write_text(digits + point);
  } else {
    kernelcast_write_text(digits);
    write_zeros(point - count);
    kernelcast_write_text(ending);
  }
}

void kernelcast_write_float(double value, int32_t single) { write_real(value, single, ".0"); }

void kernelcast_write_complex(double real, double imaginary, int32_t single) {
  const bool has_real = real != 0 || signbit(real);
  if (has_real) {
    kernelcast_write_text("(");
    write_real(real, single, "");
    if (!signbit(imaginary) || isnan(imaginary)) kernelcast_write_text("+");
  }
  write_real(imaginary, single, "");
  kernelcast_write_text(has_real ? "j)" : "j");
}

static void write_code_point(uint32_t code) {
  char text[8];
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  kernelcast_write(text, is_surrogate ? snprintf(text, sizeof text, "\\u%04x", code)
                                      : kernelcast_encode_code_point(code, text));
}

void kernelcast_write_string(const String* string) {
  for (int64_t i = 0; i < string->length; ++i) write_code_point(code_point_at(string, i));
}

static bool contains(const String* string, uint32_t code) {
  for (int64_t i = 0; i < string->length; ++i) {
    if (code_point_at(string, i) == code) return true;
  }
  return false;
}

/// As `repr`, except that every character after U+00FF counts as printable.
void kernelcast_write_quoted(const String* string) {
  const uint32_t quote = contains(string, '\'') && !contains(string, '"') ? '"' : '\'';
  write_code_point(quote);
  for (int64_t i = 0; i < string->length; ++i) {
    const uint32_t code = code_point_at(string, i);
    if (code == '\n' || code == '\r' || code == '\t') {
      kernelcast_write_text(code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    } else if (code < ' ' || (code >= 0x7F && code <= 0xA0) || code == 0xAD) {
      char text[8];
      kernelcast_write(text, snprintf(text, sizeof text, "\\x%02x", code));
    } else {
      if (code == quote || code == '\\') write_code_point('\\');
      write_code_point(code);
    }
  }
  write_code_point(quote);
}

typedef struct {
  int64_t rank;
  const int64_t* shape;
  const int64_t* strides;
  void (*write_item)(const char* item);
  bool abridged;
} Layout;

// NumPy's defaults.
enum { most_items_shown = 1000, edge_items = 3 };

static void write_separator(const Layout* layout, int64_t axis) {
  if (axis + 1 == layout->rank) return kernelcast_write_text(" ");
  for (int64_t i = axis + 1; i < layout->rank; ++i) kernelcast_write_text("\n");
  for (int64_t i = 0; i <= axis; ++i) kernelcast_write_text(" ");
}

static void write_axis(const Layout* layout, const char* data, int64_t axis) {
  if (axis == layout->rank) return layout->write_item(data);
  const int64_t length = layout->shape[axis];
  kernelcast_write_text("[");
  for (int64_t i = 0; i < length; ++i) {
    if (i > 0) write_separator(layout, axis);
    if (layout->abridged && i == edge_items && length > 2 * edge_items) {
      kernelcast_write_text("...");
      i = length - edge_items - 1;
    } else {
      write_axis(layout, data + i * layout->strides[axis], axis + 1);
    }
  }
  kernelcast_write_text("]");
}

void kernelcast_write_array(const char* data, int64_t count, int64_t rank, const int64_t* shape,
                            const int64_t* strides, void (*write_item)(const char*)) {
  if (count == 0) return kernelcast_write_text("[]");
  write_axis(&(Layout){rank, shape, strides, write_item, count > most_items_shown}, data, 0);
}
