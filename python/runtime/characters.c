// Looks up a character's case and class, in the tables that unicode_tables.py adds.
#include "runtime.h"

/// What holds for the code points from `first` up to the next run's.
typedef struct {
  uint32_t first;
  int32_t upper, lower, title, decimal, digit, flags;
} Run;

extern const int32_t kernelcast_character_run_count;
extern const Run kernelcast_character_runs[];
extern const uint32_t kernelcast_extended_cases[];

void numba_gettyperecord(uint32_t code, int32_t* upper, int32_t* lower, int32_t* title,
                         uint8_t* decimal, uint8_t* digit, uint16_t* flags) {
  const Run* run = kernelcast_character_runs;
  for (int32_t count = kernelcast_character_run_count; count > 1; count -= count / 2) {
    if (run[count / 2].first <= code) run += count / 2;
  }
  *upper = run->upper;
  *lower = run->lower;
  *title = run->title;
  *decimal = (uint8_t)run->decimal;
  *digit = (uint8_t)run->digit;
  *flags = (uint16_t)run->flags;
}

uint32_t numba_get_PyUnicode_ExtendedCase(int32_t index) {
  return kernelcast_extended_cases[index];
}
