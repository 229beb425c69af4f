// Calls the Fortran routines of BLAS and LAPACK, which have 32-bit integers.
//
// A `kind` is the first letter of a routine's name: s, d, c or z. Every argument is passed by
// address, and the lengths of the character arguments follow the rest.
#pragma once

#include "runtime.h"

/// Declares the routines of the four kinds, and a function `name` that picks one.
#define ROUTINES(name, s, d, c, z, ...)                                         \
  typedef void name##_routine(__VA_ARGS__);                                     \
  name##_routine s##_, d##_, c##_, z##_;                                        \
  static name##_routine* name(char kind) {                                      \
    return kind == 's' ? s##_ : kind == 'd' ? d##_ : kind == 'c' ? c##_ : z##_; \
  }

/// The same for routines whose real and complex kinds differ in their parameters.
#define ROUTINE_PAIR(name, single, wide, ...) \
  typedef void name##_routine(__VA_ARGS__);   \
  name##_routine single##_, wide##_;          \
  static name##_routine* name(char kind) { return is_single(kind) ? single##_ : wide##_; }

typedef void* Ref;

#define SIZE(value) (&(int32_t){fortran_size(value)})
/// A leading dimension, which must be positive even for an empty matrix.
#define LEADING(value) SIZE((value) > 0 ? (value) : 1)
#define LETTER ((size_t)1)

static inline int32_t fortran_size(int64_t size) {
  if (size > INT32_MAX) kernelcast_fail_with("OverflowError", "an array is too large for BLAS");
  return (int32_t)size;
}

static inline bool is_complex(char kind) { return kind == 'c' || kind == 'z'; }
static inline bool is_single(char kind) { return kind == 's' || kind == 'c'; }

static inline size_t item_bytes(char kind) {
  return (is_single(kind) ? sizeof(float) : sizeof(double)) * (is_complex(kind) ? 2 : 1);
}
