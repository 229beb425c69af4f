// Finds the strides with which an array's data can be seen in another shape.
#include "runtime.h"

/// The axis that is `step` places from the one whose index changes fastest.
static int64_t axis_at(int64_t step, int64_t rank, bool fortran_order) {
  return fortran_order ? step : rank - 1 - step;
}

/// The shapes hold equally many items. Returns 0 if the data would have to be copied.
int numba_attempt_nocopy_reshape(int64_t rank, const int64_t* shape, const int64_t* strides,
                                 int64_t new_rank, const int64_t* new_shape, int64_t* new_strides,
                                 int64_t item_bytes, int fortran_order) {
  bool empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) empty |= shape[axis] == 0;

  // Each new axis is cut from a run of evenly spaced items, which grows by an old axis at a time.
  int64_t run_length = 1;
  int64_t run_stride = item_bytes;
  int64_t taken = 0;
  for (int64_t step = 0; step < new_rank; ++step) {
    const int64_t new_axis = axis_at(step, new_rank, fortran_order);
    const int64_t length = new_shape[new_axis];
    while (!empty && run_length % length != 0) {
      if (taken == rank) return 0;
      const int64_t axis = axis_at(taken++, rank, fortran_order);
      if (shape[axis] == 1) continue;
      if (run_length == 1) run_stride = strides[axis];
      if (strides[axis] != run_stride * run_length) return 0;
      run_length *= shape[axis];
    }
    new_strides[new_axis] = run_stride;
    if (length == 0) continue;
    run_stride *= length;
    run_length /= length;
  }
  return 1;
}
