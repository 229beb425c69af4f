// Puts into words whatever a kernel threw.
#pragma once

#include <string>

namespace kernelcast {

/// Such as "threw std::runtime_error: no root", of bounded length. Call it in a `catch (...)`
/// block. The unwinding of a thread that is ending is no error, and is thrown on.
std::string describe_thrown();

/// The abi::RaiseHook. Throws a Raised, such as "raised ValueError: no root".
[[noreturn]] void throw_raised(const char* type, const char* builtin, const char* message);

}  // namespace kernelcast
