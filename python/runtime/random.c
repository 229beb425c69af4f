// The Mersenne Twisters behind `random` and `np.random`. Numba's code draws from them directly.
//
// A generator takes its state from the system at its first draw, and keeps it from row to row.
// It starts again after a row that seeded it, and in a forked child.
#define _DEFAULT_SOURCE
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "runtime.h"

enum { word_count = 624, middle_word = 397 };

typedef enum { unset, from_system, from_seed } Origin;

/// Numba's code relies on this layout, up to `origin`.
typedef struct {
  int32_t next;
  uint32_t words[word_count];
  int32_t has_spare_normal;
  double spare_normal;
  Origin origin;
} Generator;

enum { python, numpy, internal, generator_count };
static Generator generators[generator_count];

Generator* numba_get_py_random_state(void) { return &generators[python]; }
Generator* numba_get_np_random_state(void) { return &generators[numpy]; }
Generator* numba_get_internal_random_state(void) { return &generators[internal]; }

static void restart(Generator* generator, Origin origin) {
  generator->next = word_count;
  generator->has_spare_normal = false;
  generator->origin = origin;
}

// The system zeroes this in a forked child. Reading it is far cheaper than asking for the process
// ID.
static bool* fork_mark;

static void unmap_fork_mark(void) {
  munmap(fork_mark, 1);
  fork_mark = NULL;
}

static void map_fork_mark(void) {
  void* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return;
  fork_mark = page;
  if (madvise(page, 1, MADV_WIPEONFORK) != 0 || atexit(unmap_fork_mark) != 0) unmap_fork_mark();
}

static bool is_new_process(void) {
  static pid_t last_process;
  if (fork_mark && *fork_mark) return false;
  if (last_process == 0) map_fork_mark();
  const pid_t process = getpid();
  const bool is_new = fork_mark || process != last_process;
  if (fork_mark) *fork_mark = true;
  last_process = process;
  return is_new;
}

void kernelcast_prepare_generators(void) {
  const bool is_new = is_new_process();
  for (int i = 0; i < generator_count; ++i) {
    if (is_new || generators[i].origin == from_seed) restart(&generators[i], unset);
  }
}

void numba_rnd_init(Generator* generator, uint32_t seed) {
  uint32_t* words = generator->words;
  words[0] = seed;
  for (uint32_t i = 1; i < word_count; ++i) {
    words[i] = 1812433253U * (words[i - 1] ^ (words[i - 1] >> 30)) + i;
  }
  restart(generator, from_seed);
}

static void fill_from_system(Generator* generator) {
  const size_t size_bytes = sizeof generator->words;
  for (size_t done = 0; done < size_bytes;) {
    const ssize_t got = getrandom((char*)generator->words + done, size_bytes - done, 0);
    if (got < 0 && errno != EINTR) {
      kernelcast_fail_with("OSError", "the system gives no random bytes; seed the generator");
    }
    if (got > 0) done += (size_t)got;
  }
  generator->origin = from_system;
}

static uint32_t twist(uint32_t word, uint32_t following, uint32_t distant) {
  const uint32_t joined = (word & 0x80000000U) | (following & 0x7FFFFFFFU);
  return distant ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DFU);
}

/// Makes the next words. The caller resets `next`.
__attribute__((noinline)) void numba_rnd_shuffle(Generator* generator) {
  if (generator->origin == unset) fill_from_system(generator);
  uint32_t* words = generator->words;
  const int wrap = word_count - middle_word;
  const int last = word_count - 1;
  for (int i = 0; i < wrap; ++i) words[i] = twist(words[i], words[i + 1], words[i + middle_word]);
  for (int i = wrap; i < last; ++i) words[i] = twist(words[i], words[i + 1], words[i - wrap]);
  words[last] = twist(words[last], words[0], words[last - wrap]);
}

static uint32_t draw_word(Generator* generator) {
  if (generator->next >= word_count) {
    numba_rnd_shuffle(generator);
    generator->next = 0;
  }
  uint32_t word = generator->words[generator->next++];
  word ^= word >> 11;
  word ^= (word << 7) & 0x9D2C5680U;
  word ^= (word << 15) & 0xEFC60000U;
  return word ^ (word >> 18);
}

static double draw_fraction(Generator* generator) {
  const uint64_t high = draw_word(generator) >> 5;
  const uint64_t low = draw_word(generator) >> 6;
  return (double)(high << 26 | low) * 0x1p-53;
}

/// Hörmann's transformed rejection with squeeze (PTRS), for a mean of 10 or more.
int64_t numba_poisson_ptrs(Generator* generator, double mean) {
  const double b = 0.931 + 2.53 * sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  const double squeeze = 0.9277 - 3.6224 / (b - 2);
  const double hat_area = 1.1239 + 1.1328 / (b - 3.4);
  for (;;) {
    const double offset = draw_fraction(generator) - 0.5;
    const double height = draw_fraction(generator);
    const double margin = 0.5 - fabs(offset);
    const double count = floor((2 * a / margin + b) * offset + mean + 0.43);
    const int64_t result = fabs(count) < 0x1p63 ? (int64_t)count : INT64_MIN;
    if (margin >= 0.07 && height <= squeeze) return result;
    if (result < 0 || (margin < 0.013 && height > margin)) continue;
    int sign;
    const double log_mass = -mean + count * log(mean) - lgamma_r(count + 1, &sign);
    if (log(height) + log(hat_area) - log(a / (margin * margin) + b) <= log_mass) return result;
  }
}
