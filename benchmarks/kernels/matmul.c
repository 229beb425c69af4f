#include <stddef.h>

void matmul(size_t m, size_t k, size_t n, const double a[m][k], const double b[k][n],
            double c[m][n]) {
  for (size_t i = 0; i < m; ++i) {
    for (size_t p = 0; p < k; ++p) {
      for (size_t j = 0; j < n; ++j) c[i][j] += a[i][p] * b[p][j];
    }
  }
}
