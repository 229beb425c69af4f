// Uses the environment's OpenMP, and a header from its include folder.
#include <omp.h>
#include <zlib.h>

int threads(void) {
  int count = Z_OK;
#pragma omp parallel num_threads(2) reduction(+ : count)
  count += omp_in_parallel();
  return count;
}
