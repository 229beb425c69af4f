// A value as the public templates pass it, in the form that the library takes.
#pragma once

#include <kernelcast/detail/bridge.hpp>

#include "wire/value.hpp"

namespace kernelcast::detail {

inline ValueView view_of(ValueRef value) {
  return {static_cast<const std::byte*>(value.data), value.extents};
}

}  // namespace kernelcast::detail
