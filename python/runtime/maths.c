// The mathematical functions that Numba doesn't take straight from the C library.
#include <math.h>

double numba_gamma(double x) { return tgamma(x); }
float numba_gammaf(float x) { return tgammaf(x); }

double numba_nextafter(double from, double to) { return nextafter(from, to); }
float numba_nextafterf(float from, float to) { return nextafterf(from, to); }

double numba_ldexp(double x, int exponent) { return ldexp(x, exponent); }
float numba_ldexpf(float x, int exponent) { return ldexpf(x, exponent); }

// C leaves the exponent of an infinity or a NaN unspecified.

double numba_frexp(double x, int* exponent) {
  *exponent = 0;
  return isfinite(x) ? frexp(x, exponent) : x;
}

float numba_frexpf(float x, int* exponent) { return (float)numba_frexp(x, exponent); }

typedef struct {
  double real, imaginary;
} Complex;

typedef struct {
  float real, imaginary;
} SingleComplex;

// In polar form, which rounds as Python's power does and C's `cpow` doesn't.
static Complex power(Complex base, Complex exponent) {
  if (exponent.real == 0 && exponent.imaginary == 0) return (Complex){1, 0};
  if (base.real == 0 && base.imaginary == 0) {
    return exponent.real < 0 || exponent.imaginary != 0 ? (Complex){NAN, NAN} : (Complex){0, 0};
  }
  const double radius = hypot(base.real, base.imaginary);
  const double angle = atan2(base.imaginary, base.real);
  double new_radius = pow(radius, exponent.real);
  double new_angle = angle * exponent.real;
  if (exponent.imaginary != 0) {
    new_radius /= exp(angle * exponent.imaginary);
    new_angle += exponent.imaginary * log(radius);
  }
  return (Complex){new_radius * cos(new_angle), new_radius * sin(new_angle)};
}

void numba_cpow(const Complex* base, const Complex* exponent, Complex* result) {
  *result = power(*base, *exponent);
}

void numba_cpowf(const SingleComplex* base, const SingleComplex* exponent, SingleComplex* result) {
  const Complex wide =
      power((Complex){base->real, base->imaginary}, (Complex){exponent->real, exponent->imaginary});
  *result = (SingleComplex){(float)wide.real, (float)wide.imaginary};
}
