// The convention between a definition's bitcode and the back end, whatever language it came from.
//
// The bitcode exports one function, which runs one row and returns a status as abi::Entry does:
//
//     int32 row(Call* call, void* data_0, const int64* extents_0, void* data_1, ...)
//
// It takes two pointers for each slot of the signature. Extents are null at rank 0, and both are
// null for a returned value that is emitted. Stored definitions rely on all of this file.
#pragma once

namespace kernelcast::compiler {

constexpr const char* row_symbol = "__kernelcast_row";

/// A kernel with a setup function exports this too. It has the row function's parameters and reads
/// only the setup's slots, which the row function ignores. It keeps the pointer that it gets in an
/// internal variable, from which the row function passes it on; the signature has no slot for that.
constexpr const char* setup_symbol = "__kernelcast_setup";

/// For a function pointer in slot N, the bitcode declares a function of this name with N after it,
/// and passes the entry a function of its own that calls it:
///
///     void callee(void* parameter_0, ..., void* returned)
///
/// A parameter of rank 0 comes as a pointer to its value, and a pointer as itself. `returned` is
/// there unless the function is void. Binding defines it. The slot's own two pointers are unused.
constexpr const char* callee_prefix = "__kernelcast_callee_";

// The back end supplies these to bitcode that uses them.

/// void (Call*, uint32 slot, const void* data, const int64* extents): as abi::Call::emit.
constexpr const char* emit_symbol = "__kernelcast_emit";
/// bool (Call*, void* block): as abi::Call::offer.
constexpr const char* offer_symbol = "__kernelcast_offer";
/// void* (const void* data, int64 size_bytes): a copy that may be written, aligned for any value.
constexpr const char* copy_symbol = "__kernelcast_copy";
/// void (void* copy).
constexpr const char* release_symbol = "__kernelcast_release";
/// void (uint32 label): tells the abi::AssertionHook, and aborts.
constexpr const char* assertion_symbol = "__kernelcast_assertion_failed";

/// void (const char* type, const char* builtin, const char* message): ends the task with that
/// error, by unwinding through its callers as a C++ exception does. See abi::RaiseHook.
constexpr const char* raise_symbol = "__kernelcast_raise";

}  // namespace kernelcast::compiler
