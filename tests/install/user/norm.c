#include <math.h>
#include <stddef.h>

double norm(const double* x, size_t n) {
  double sum = 0;
  for (size_t i = 0; i < n; ++i) sum += x[i] * x[i];
  return sqrt(sum);
}
