// Products and norms, through the library "blas".
#include <string.h>

#include "fortran.h"

float sdot_(Ref, Ref, Ref, Ref, Ref);
double ddot_(Ref, Ref, Ref, Ref, Ref);
float snrm2_(Ref, Ref, Ref), scnrm2_(Ref, Ref, Ref);
double dnrm2_(Ref, Ref, Ref), dznrm2_(Ref, Ref, Ref);
ROUTINES(gemv, sgemv, dgemv, cgemv, zgemv, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
         size_t)
ROUTINES(gemm, sgemm, dgemm, cgemm, zgemm, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
         Ref, Ref, size_t, size_t)

int numba_xxgemv(char kind, char transpose, int64_t m, int64_t n, Ref alpha, Ref a, int64_t lda,
                 Ref x, Ref beta, Ref y) {
  gemv(kind)(&transpose, SIZE(m), SIZE(n), alpha, a, LEADING(lda), x, SIZE(1), beta, y, SIZE(1),
             LETTER);
  return 0;
}

int numba_xxgemm(char kind, char transpose_a, char transpose_b, int64_t m, int64_t n, int64_t k,
                 Ref alpha, Ref a, int64_t lda, Ref b, int64_t ldb, Ref beta, Ref c, int64_t ldc) {
  gemm(kind)(&transpose_a, &transpose_b, SIZE(m), SIZE(n), SIZE(k), alpha, a, LEADING(lda), b,
             LEADING(ldb), beta, c, LEADING(ldc), LETTER, LETTER);
  return 0;
}

int numba_xxdot(char kind, char conjugate, int64_t n, Ref x, Ref y, Ref result) {
  if (kind == 's') *(float*)result = sdot_(SIZE(n), x, SIZE(1), y, SIZE(1));
  if (kind == 'd') *(double*)result = ddot_(SIZE(n), x, SIZE(1), y, SIZE(1));
  if (!is_complex(kind)) return 0;
  // Libraries disagree on how a complex number is returned, so x is taken as a matrix.
  float single_one[] = {1, 0};
  double double_one[] = {1, 0};
  Ref one = is_single(kind) ? (Ref)single_one : (Ref)double_one;
  memset(result, 0, item_bytes(kind));
  return numba_xxgemv(kind, conjugate ? 'c' : 't', n, 1, one, x, n, y, (double[]){0, 0}, result);
}

int numba_xxnrm2(char kind, int64_t n, Ref x, int64_t step, Ref result) {
  if (is_single(kind)) {
    *(float*)result = (is_complex(kind) ? scnrm2_ : snrm2_)(SIZE(n), x, SIZE(step));
  } else {
    *(double*)result = (is_complex(kind) ? dznrm2_ : dnrm2_)(SIZE(n), x, SIZE(step));
  }
  return 0;
}
