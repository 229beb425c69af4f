# A script for kernelcast_add_kernel: writes ${kernel}.hpp, in which ${name}() returns ${kernel}.

file(READ "${kernel}" digits HEX)
string(REPEAT "." 32 line)
string(REGEX REPLACE "(${line})" "\\1\n      " digits "${digits}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")

# The function is static, since two targets of one program may each have a kernel of this name.
file(WRITE "${kernel}.hpp.new" "// Made by kernelcast_add_kernel, and made again when the kernel changes.
#pragma once

#include <kernelcast/source.hpp>

namespace kernelcast::kernels {

// NOLINTBEGIN
[[maybe_unused]] static Source ${name}() {
  static constexpr unsigned char bytes[] = {
      ${bytes}};
  return Source::compiled({reinterpret_cast<const char*>(bytes), sizeof bytes});
}
// NOLINTEND

}  // namespace kernelcast::kernels
")
file(RENAME "${kernel}.hpp.new" "${kernel}.hpp")
