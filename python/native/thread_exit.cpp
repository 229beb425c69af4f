// Keeps a daemon thread from unwinding through this module while the interpreter ends.
//
// Python ends such a thread with `pthread_exit` when it next wants the GIL, which may be anywhere
// in Python code that this module has called. Our destructors would then drop references without
// the GIL, and any `noexcept` or `catch (...)` would abort the process. So the thread sleeps at the
// first of our frames, as Python 3.14 has it do by itself. The linker's `--wrap` puts this function
// in the place of the C++ personality routine, for this module's frames alone.
#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception*, _Unwind_Context*);

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception* exception,
                                                _Unwind_Context* context) {
  if ((actions & _UA_FORCE_UNWIND) == 0) {
    return __real___gxx_personality_v0(version, actions, kind, exception, context);
  }
  for (;;) ::pause();
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
