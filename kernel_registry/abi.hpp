// The one calling convention that every compiled kernel has, whatever its language.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kernelcast::abi {

/// Changes with any of these that compiled code relies on. Definitions record it, and it is in the
/// cache's key.
constexpr std::uint32_t version = 1;

/// Where one slot of the signature is, for every row of a call.
///
/// At rank 0, row r is element r of `data`: a constant stride is what lets the loop over rows
/// vectorise. An input's `step_bytes` may then be 0, to say that its elements are all equal. At any
/// other rank, row r starts at `data + r * step_bytes` and has `extents`. A string input is
/// followed by a NUL. Outputs overlap nothing else. A returned value of rank 1 and up has no place
/// here, since only the kernel knows its extents; it goes to `Call::emit`.
struct Slot {
  std::byte* data;
  std::int64_t step_bytes;
  const std::int64_t* extents;
};

struct Call {
  const Slot* slots;
  std::int64_t rows;
  /// Copies a returned array or string. Called once for each such slot in each row, in order. It
  /// may throw.
  void (*emit)(Call* call, std::uint32_t slot, const void* data, const std::int64_t* extents);
  void* host;  ///< The caller's own.
  /// Offers the block from malloc that holds the array which is emitted next, to spare its copy.
  /// If this returns true, the block is the caller's to free, and the kernel may still read it
  /// until the entry returns. It doesn't throw.
  bool (*offer)(Call* call, void* block);
};

/// Runs the kernel once for each row and returns 0. Other statuses are for languages that report
/// errors by value; a C++ exception unwinds to the caller.
using Entry = std::int32_t (*)(Call* call);
constexpr const char* entry_symbol = "kernelcast_entry";

/// Only kernels with a setup function have this. It is called once in each process, before the
/// entry, with null. It returns and throws as an Entry does.
constexpr const char* setup_symbol = "kernelcast_setup";

/// A uint64 count, then that many bytes: the signature as `pack_signature` writes it.
constexpr const char* signature_symbol = "kernelcast_signature";

/// A variable of this type, null at first, that only kernels with assertions have. A failing
/// assertion calls it, if set, with the number of its text among the labels, and then aborts.
using AssertionHook = void (*)(std::uint32_t label);
constexpr const char* assertion_hook_symbol = "kernelcast_assertion_hook";

/// A variable of this type that only kernels which raise errors by name have. The loader sets it to
/// a function that throws. `builtin` is the nearest of Python's built-in types to `type`.
using RaiseHook = void (*)(const char* type, const char* builtin, const char* message);
constexpr const char* raise_hook_symbol = "kernelcast_raise_hook";

}  // namespace kernelcast::abi
