// What the files of the runtime for Numba's code share.
//
// Each kernel has its own copy of the runtime and runs one row at a time, so nothing is locked.
// Names that start with NRT_ or numba_ are those that Numba's code calls, with Numba's types.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// The counted owner of some data. Numba's code relies on this layout.
typedef struct Owner {
  size_t references;
  void (*destroy)(void* data, size_t size_bytes, void* detail);
  void* detail;
  void* data;
  size_t size_bytes;
} Owner;

/// Numba's `unicode_type`: code points of one width.
typedef struct {
  void* data;
  int64_t length;
  int32_t width_bytes;
  uint32_t is_ascii;
  int64_t hash;
  Owner* owner;
  void* python_object;
} String;

/// Memory that lasts until it is freed or the row ends, or null if there is none.
void* NRT_Allocate(size_t size_bytes);
void NRT_Free(void* data);
/// Leaves `data` as it was if it returns null.
void* kernelcast_reallocate(void* data, size_t size_bytes);
/// As NRT_Allocate, but fails the task instead of returning null.
void* kernelcast_allocate_or_fail(size_t size_bytes);

/// Lets the row's caller have what NRT_Allocate gave, if it wants it, for the array that is emitted
/// next. Either way it can be read until the row ends, and must not be freed.
void kernelcast_offer_block(void* call, void* data);

/// Made for each kernel by linking.py, from the parts of the runtime that the kernel uses.
void kernelcast_end_row(void);
/// Ends the row, and the task with one of Python's built-in exceptions.
_Noreturn void kernelcast_fail_with(const char* builtin, const char* message);

/// Adds to the line or the exception's message that is being written.
void kernelcast_write(const char* bytes, int64_t size_bytes);
void kernelcast_write_text(const char* bytes);

static inline uint32_t code_point_at(const String* string, int64_t index) {
  if (string->width_bytes == 1) return ((const uint8_t*)string->data)[index];
  if (string->width_bytes == 2) return ((const uint16_t*)string->data)[index];
  return ((const uint32_t*)string->data)[index];
}

/// Returns how many bytes it wrote, which is at most 4.
int kernelcast_encode_code_point(uint32_t code, char* bytes);
