// Factorisations, through the library "lapack". Each function returns LAPACK's `info`.
#include <math.h>

#include "fortran.h"

ROUTINES(getrf, sgetrf, dgetrf, cgetrf, zgetrf, Ref, Ref, Ref, Ref, Ref, Ref)
ROUTINES(getri, sgetri, dgetri, cgetri, zgetri, Ref, Ref, Ref, Ref, Ref, Ref, Ref)
ROUTINES(gesv, sgesv, dgesv, cgesv, zgesv, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref)
ROUTINES(potrf, spotrf, dpotrf, cpotrf, zpotrf, Ref, Ref, Ref, Ref, Ref, size_t)
ROUTINES(geqrf, sgeqrf, dgeqrf, cgeqrf, zgeqrf, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref)
ROUTINES(orgqr, sorgqr, dorgqr, cungqr, zungqr, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref)
ROUTINE_PAIR(syevd, ssyevd, dsyevd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, size_t,
             size_t)
ROUTINE_PAIR(heevd, cheevd, zheevd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             size_t, size_t)
ROUTINE_PAIR(real_geev, sgeev, dgeev, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref, size_t, size_t)
ROUTINE_PAIR(complex_geev, cgeev, zgeev, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref, size_t, size_t)
ROUTINE_PAIR(real_gesdd, sgesdd, dgesdd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref, size_t)
ROUTINE_PAIR(complex_gesdd, cgesdd, zgesdd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref, Ref, Ref, size_t)
ROUTINE_PAIR(real_gelsd, sgelsd, dgelsd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref)
ROUTINE_PAIR(complex_gelsd, cgelsd, zgelsd, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref, Ref,
             Ref, Ref, Ref, Ref)

/// A routine with work arrays is called twice. Given sizes of -1, it puts those that it wants in
/// the arrays' first items.
typedef struct {
  char kind;
  int32_t info;
  Ref items, reals, integers;
  int32_t item_count, real_count, integer_count;
  int calls;
  union {
    float single[4];
    double wide[2];
    int32_t integer;
  } wanted[3];
} Work;

static int32_t wanted_count(const Work* work, int index) {
  // A float may have rounded the count down.
  const double count = is_single(work->kind) ? work->wanted[index].single[0] * (1 + 0x1p-23)
                                             : work->wanted[index].wide[0];
  return fortran_size((int64_t)fmax(count, 1));
}

static Ref allocate(int64_t count, size_t size_bytes) {
  return kernelcast_allocate_or_fail((size_t)(count + 1) * size_bytes);
}

/// Prepares for the next of the two calls, or frees the arrays and returns false.
static bool next_call(Work* work) {
  if (work->calls == 0) {
    work->items = &work->wanted[0];
    work->reals = &work->wanted[1];
    work->integers = &work->wanted[2];
    work->item_count = work->real_count = work->integer_count = -1;
  } else if (work->calls == 1) {
    if (work->info != 0) return false;
    work->item_count = wanted_count(work, 0);
    work->real_count = wanted_count(work, 1);
    work->integer_count = work->wanted[2].integer;
    work->items = allocate(work->item_count, item_bytes(work->kind));
    work->reals = allocate(work->real_count, sizeof(double));
    work->integers = allocate(work->integer_count, sizeof(int32_t));
  } else {
    NRT_Free(work->items);
    NRT_Free(work->reals);
    NRT_Free(work->integers);
  }
  return ++work->calls <= 2;
}

int numba_xxgetrf(char kind, int64_t m, int64_t n, Ref a, int64_t lda, Ref pivots) {
  int32_t info;
  getrf(kind)(SIZE(m), SIZE(n), a, LEADING(lda), pivots, &info);
  return info;
}

int numba_xgesv(char kind, int64_t n, int64_t columns, Ref a, int64_t lda, Ref pivots, Ref b,
                int64_t ldb) {
  int32_t info;
  gesv(kind)(SIZE(n), SIZE(columns), a, LEADING(lda), pivots, b, LEADING(ldb), &info);
  return info;
}

int numba_xxpotrf(char kind, char triangle, int64_t n, Ref a, int64_t lda) {
  int32_t info;
  potrf(kind)(&triangle, SIZE(n), a, LEADING(lda), &info, LETTER);
  return info;
}

int numba_ez_xxgetri(char kind, int64_t n, Ref a, int64_t lda, Ref pivots) {
  Work work = {.kind = kind};
  while (next_call(&work)) {
    getri(kind)(SIZE(n), a, LEADING(lda), pivots, work.items, &work.item_count, &work.info);
  }
  return work.info;
}

int numba_ez_geqrf(char kind, int64_t m, int64_t n, Ref a, int64_t lda, Ref tau) {
  Work work = {.kind = kind};
  while (next_call(&work)) {
    geqrf(kind)(SIZE(m), SIZE(n), a, LEADING(lda), tau, work.items, &work.item_count, &work.info);
  }
  return work.info;
}

int numba_ez_xxgqr(char kind, int64_t m, int64_t n, int64_t k, Ref a, int64_t lda, Ref tau) {
  Work work = {.kind = kind};
  while (next_call(&work)) {
    orgqr(kind)(SIZE(m), SIZE(n), SIZE(k), a, LEADING(lda), tau, work.items, &work.item_count,
                &work.info);
  }
  return work.info;
}

int numba_ez_xxxevd(char kind, char job, char triangle, int64_t n, Ref a, int64_t lda, Ref values) {
  Work work = {.kind = kind};
  while (next_call(&work)) {
    if (is_complex(kind)) {
      heevd(kind)(&job, &triangle, SIZE(n), a, LEADING(lda), values, work.items, &work.item_count,
                  work.reals, &work.real_count, work.integers, &work.integer_count, &work.info,
                  LETTER, LETTER);
    } else {
      syevd(kind)(&job, &triangle, SIZE(n), a, LEADING(lda), values, work.items, &work.item_count,
                  work.integers, &work.integer_count, &work.info, LETTER, LETTER);
    }
  }
  return work.info;
}

int numba_ez_rgeev(char kind, char left_job, char right_job, int64_t n, Ref a, int64_t lda,
                   Ref real, Ref imaginary, Ref left, int64_t ldl, Ref right, int64_t ldr) {
  Work work = {.kind = kind};
  while (next_call(&work)) {
    real_geev(kind)(&left_job, &right_job, SIZE(n), a, LEADING(lda), real, imaginary, left,
                    LEADING(ldl), right, LEADING(ldr), work.items, &work.item_count, &work.info,
                    LETTER, LETTER);
  }
  return work.info;
}

int numba_ez_cgeev(char kind, char left_job, char right_job, int64_t n, Ref a, int64_t lda,
                   Ref values, Ref left, int64_t ldl, Ref right, int64_t ldr) {
  Work work = {.kind = kind};
  Ref reals = allocate(2 * n, sizeof(double));
  while (next_call(&work)) {
    complex_geev(kind)(&left_job, &right_job, SIZE(n), a, LEADING(lda), values, left, LEADING(ldl),
                       right, LEADING(ldr), work.items, &work.item_count, reals, &work.info, LETTER,
                       LETTER);
  }
  NRT_Free(reals);
  return work.info;
}

int numba_ez_gesdd(char kind, char job, int64_t m, int64_t n, Ref a, int64_t lda, Ref values, Ref u,
                   int64_t ldu, Ref vt, int64_t ldvt) {
  // This routine doesn't report these two sizes. They are upper bounds on those in its manual.
  const int64_t least = m < n ? m : n;
  const int64_t real_count = job == 'N' ? 7 * least : least * (3 * least + 2 * (m + n) + 7);
  Ref reals = allocate(is_complex(kind) ? real_count : 0, sizeof(double));
  Ref integers = allocate(8 * least, sizeof(int32_t));
  Work work = {.kind = kind};
  while (next_call(&work)) {
    if (is_complex(kind)) {
      complex_gesdd(kind)(&job, SIZE(m), SIZE(n), a, LEADING(lda), values, u, LEADING(ldu), vt,
                          LEADING(ldvt), work.items, &work.item_count, reals, integers, &work.info,
                          LETTER);
    } else {
      real_gesdd(kind)(&job, SIZE(m), SIZE(n), a, LEADING(lda), values, u, LEADING(ldu), vt,
                       LEADING(ldvt), work.items, &work.item_count, integers, &work.info, LETTER);
    }
  }
  NRT_Free(reals);
  NRT_Free(integers);
  return work.info;
}

int numba_ez_gelsd(char kind, int64_t m, int64_t n, int64_t columns, Ref a, int64_t lda, Ref b,
                   int64_t ldb, Ref values, double cutoff, int32_t* rank) {
  Ref rcond = is_single(kind) ? (Ref)(float[]){(float)cutoff} : (Ref)&cutoff;
  Work work = {.kind = kind};
  while (next_call(&work)) {
    if (is_complex(kind)) {
      complex_gelsd(kind)(SIZE(m), SIZE(n), SIZE(columns), a, LEADING(lda), b, LEADING(ldb), values,
                          rcond, rank, work.items, &work.item_count, work.reals, work.integers,
                          &work.info);
    } else {
      real_gelsd(kind)(SIZE(m), SIZE(n), SIZE(columns), a, LEADING(lda), b, LEADING(ldb), values,
                       rcond, rank, work.items, &work.item_count, work.integers, &work.info);
    }
  }
  return work.info;
}
