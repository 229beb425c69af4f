// Ends a row that failed, before the stack unwinds.
#include "runtime.h"

// See kernel_registry/compiler/row_function.hpp.
_Noreturn void __kernelcast_raise(const char* type, const char* builtin, const char* message);

/// As raising.py lays it out, in the shape of Numba's own record of an exception.
typedef struct {
  const char* type;
  int32_t unused;
  const char* builtin;
  const char* message;
} Exception;

enum { stop_iteration_status = -3 };

_Noreturn void kernelcast_fail_with(const char* builtin, const char* message) {
  kernelcast_end_row();
  __kernelcast_raise(builtin, builtin, message);
}

/// `status` is what one of Numba's functions returned. Only a positive one has an exception.
__attribute__((cold)) _Noreturn void kernelcast_fail(int32_t status, const Exception* exception) {
  if (status == stop_iteration_status) kernelcast_fail_with("StopIteration", "");
  if (status <= 0 || !exception) {
    kernelcast_fail_with("SystemError", "Numba's code failed without an exception");
  }
  kernelcast_end_row();
  __kernelcast_raise(exception->type, exception->builtin, exception->message);
}

int numba_fatal_error(void) {
  kernelcast_fail_with("ValueError", "LAPACK was given a value that it can't work with");
}
