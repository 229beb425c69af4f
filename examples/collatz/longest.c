// Searches a range for the number that scores highest, by whichever function `score` is bound to.
#include <stdint.h>

uint64_t longest(uint32_t (*score)(uint64_t), uint64_t first, uint64_t last) {
  uint64_t best = first;
  uint32_t best_score = 0;
  for (uint64_t number = first; number <= last; ++number) {
    const uint32_t value = score(number);
    if (value > best_score) {
      best = number;
      best_score = value;
    }
  }
  return best;
}
