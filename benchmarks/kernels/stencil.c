#include <stddef.h>
#include <stdlib.h>
#include <string.h>

static void relax(size_t m, size_t n, const double from[m][n], double to[m][n]) {
  for (size_t i = 1; i + 1 < m; ++i) {
    for (size_t j = 1; j + 1 < n; ++j) {
      to[i][j] = 0.25 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
    }
  }
}

/* Twice `sweeps` steps of Jacobi's method, with the border held fixed. */
void stencil(size_t m, size_t n, double grid[m][n], int sweeps) {
  double (*other)[n] = aligned_alloc(64, sizeof(double[m][n]));
  memcpy(other, grid, sizeof(double[m][n]));
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    relax(m, n, grid, other);
    relax(m, n, other, grid);
  }
  free(other);
}
