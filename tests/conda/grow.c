// With fast maths, the environment's old <math.h> must still link with the system's C library.
#include <math.h>

double grow(double x) { return exp(x); }
