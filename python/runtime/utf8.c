// Converts between UTF-8 and Numba's strings.
#include "runtime.h"

int kernelcast_encode_code_point(uint32_t code, char* bytes) {
  static const uint8_t leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
  const int count = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  for (int i = count - 1; i > 0; --i, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3F));
  bytes[0] = (char)(leads[count] | code);
  return count;
}

static bool is_surrogate(uint32_t code) { return code >= 0xD800 && code < 0xE000; }

char* kernelcast_encode_utf8(const String* string, int64_t* size_bytes) {
  *size_bytes = string->length;
  if (string->is_ascii && string->width_bytes == 1) return string->data;
  char* bytes = kernelcast_allocate_or_fail((size_t)string->length * 4);
  *size_bytes = 0;
  for (int64_t i = 0; i < string->length; ++i) {
    const uint32_t code = code_point_at(string, i);
    if (is_surrogate(code)) {
      kernelcast_fail_with("ValueError", "the result has a surrogate, which UTF-8 can't hold");
    }
    *size_bytes += kernelcast_encode_code_point(code, bytes + *size_bytes);
  }
  return bytes;
}

static uint32_t decode_next(const uint8_t** next, const uint8_t* end) {
  static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
  const uint8_t lead = *(*next)++;
  if (lead < 0x80) return lead;
  const int more = lead >= 0xF0 ? 3 : lead >= 0xE0 ? 2 : 1;
  bool valid = lead >= 0xC0 && lead < 0xF8 && end - *next >= more;
  uint32_t code = lead & (0x3F >> more);
  for (int i = 0; valid && i < more; ++i, ++*next) {
    valid = (**next & 0xC0) == 0x80;
    code = code << 6 | (**next & 0x3F);
  }
  if (!valid || code < least[more] || code > 0x10FFFF || is_surrogate(code)) {
    kernelcast_fail_with("ValueError", "a string argument isn't valid UTF-8");
  }
  return code;
}

/// Gives the narrowest width that fits and a final zero, as Python does.
void kernelcast_decode_utf8(String* string, const uint8_t* bytes, int64_t size_bytes) {
  const uint8_t* end = bytes + size_bytes;
  int64_t length = 0;
  uint32_t bits = 0;
  for (const uint8_t* next = bytes; next < end; ++length) bits |= decode_next(&next, end);
  const int32_t width_bytes = bits < 0x100 ? 1 : bits < 0x10000 ? 2 : 4;
  void* data = kernelcast_allocate_or_fail((size_t)(length + 1) * width_bytes);
  for (int64_t i = 0; i <= length; ++i) {
    const uint32_t code = i < length ? decode_next(&bytes, end) : 0;
    if (width_bytes == 1) ((uint8_t*)data)[i] = (uint8_t)code;
    if (width_bytes == 2) ((uint16_t*)data)[i] = (uint16_t)code;
    if (width_bytes == 4) ((uint32_t*)data)[i] = code;
  }
  *string = (String){data, length, width_bytes, bits < 0x80, .hash = -1};
}

// Strings hash as they do under PYTHONHASHSEED=0, so a set has the same order on every worker.
const uint64_t _numba_hashsecret_djbx33a_suffix = 0;
const uint64_t _numba_hashsecret_siphash_k0 = 0;
const uint64_t _numba_hashsecret_siphash_k1 = 0;
