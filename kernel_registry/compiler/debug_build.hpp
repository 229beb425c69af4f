// What the option `debug` adds to a build, so that crash_site.hpp can place a crash.
#pragma once

#include "support/bytes.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Before optimising: keeps each call's line and frame recognisable, and adds the calls of
/// line_table.hpp's hook.
void prepare_for_crashes(llvm::Module& module);

/// The shared object, followed by line_table.hpp's table as its DWARF gives it.
Bytes with_line_table(const Bytes& shared_object);

}  // namespace kernelcast::compiler
