// The tasks of the comparison with peers. python/peers/work.py and peers_side.cpp check them.

long add(long a, long b) { return a + b; }

double square(double x) { return x * x + 1; }

// Each step needs the last, so the time grows with `steps` alone, while the result can be checked
// in far less. Unrolling would let a compiler merge steps.
unsigned long work(unsigned long x, long steps) {
#pragma clang loop unroll(disable)
  for (long step = 0; step < steps; ++step) x = x * 6364136223846793005UL + 1442695040888963407UL;
  return x;
}

unsigned long blend(unsigned long left, unsigned long middle, unsigned long right, long steps) {
  return work(left + 2 * middle + 4 * right, steps);
}
