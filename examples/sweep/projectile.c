// The flight of a ball over level ground, slowed by the air. Plain C, with nothing of Kernelcast's.
#include <math.h>

typedef struct {
  float range_m, peak_m, time_s;
} Flight;

// `speed` is in m/s and `angle` in degrees. The air decelerates the ball by drag * speed^2.
Flight fly(double speed, double angle, double drag) {
  const double gravity = 9.81;
  const double step_s = 1e-5;
  double vx = speed * cos(angle * M_PI / 180);
  double vy = speed * sin(angle * M_PI / 180);
  double x = 0, y = 0, peak = 0, time = 0;
  while (y >= 0) {
    const double slowing = drag * sqrt(vx * vx + vy * vy);
    vx -= slowing * vx * step_s;
    vy -= (slowing * vy + gravity) * step_s;
    x += vx * step_s;
    y += vy * step_s;
    time += step_s;
    if (y > peak) peak = y;
  }
  return (Flight){(float)x, (float)peak, (float)time};
}
