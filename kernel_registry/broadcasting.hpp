// The shape over which a call's extra leading axes make the kernel run, and such a call's packed
// form. Arguments are as for `Caller::call_broadcast`.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// `type` with `count` more axes before its own.
inline Type with_leading_axes(const Type& type, std::size_t count) {
  return {type.element, type.rank + static_cast<std::uint32_t>(count)};
}

/// Throws an ArgumentError, without the kernel's name, if the leading axes don't broadcast, or an
/// input or a result can't have them; a LimitError if that makes too many axes.
std::vector<std::int64_t> broadcast_shape(std::span<const Port> inputs,
                                          std::span<const Port> results,
                                          std::span<const ValueView> arguments,
                                          std::span<const std::uint8_t> leading);

/// Appends arguments that `broadcast_shape` has accepted, as a packed sequence that begins at the
/// sink's current size.
void pack_broadcast(ByteSink& sink, std::span<const Port> inputs,
                    std::span<const ValueView> arguments, std::span<const std::uint8_t> leading);

/// Fills `arguments`, one for each input, and returns their `leading`. Both point into the reader's
/// bytes. Throws FormatError.
std::span<const std::uint8_t> unpack_broadcast(ByteReader& reader, std::span<const Port> inputs,
                                               std::span<ValueView> arguments);

}  // namespace kernelcast
