// The wrapper's statements that turn a list (see wire/list.hpp) into a container, and back.
#pragma once

#include <cstddef>
#include <string>

#include "kernel_registry/compiler/prototype.hpp"

namespace kernelcast::compiler {

/// Declares `name`, of `type`, with the items of the list in `slot`. If `lasting`, whatever the
/// function may keep a reference to is never freed.
std::string code_reading_list(const Declared& list, const std::string& type,
                              const std::string& name, std::size_t slot, bool lasting);

/// In C too: points the data of `slot`, a list of strings, to a copy's worth of pointers to them,
/// which end with a null one.
std::string code_pointing_to_strings(std::size_t slot);

/// Declares `elements` and `extents`, which hold the container `value` as a list until their scope
/// ends.
std::string code_writing_list(const Declared& list, const std::string& value);

}  // namespace kernelcast::compiler
