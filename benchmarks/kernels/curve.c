#include <stddef.h>

/* A rational function: enough arithmetic that only vector instructions keep up with native code. */
double curve(double x, double scale) {
  const double t = scale * x;
  const double above = 1 + t * (0.5 + t * (0.1 + t * (0.0125 + t * 0.001)));
  const double below = 1 + t * t * (0.25 + t * t * (0.01 + t * t * 0.0002));
  return above / below;
}

/* The loop that somebody without a cluster would write. */
void curve_loop(const double* restrict x, double scale, double* restrict y, size_t n) {
  for (size_t i = 0; i < n; ++i) y[i] = curve(x[i], scale);
}
