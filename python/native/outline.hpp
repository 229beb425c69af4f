// What is known of a future's value before it is there. `kernelcast._outlines` makes these.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bindings.hpp"

namespace kernelcast::python {

struct Outline {
  nb::object pattern;
  std::string key;                     ///< Equal where the same specialization serves.
  std::vector<std::uint32_t> members;  ///< The job's results that a kernel gets as its inputs.
  nb::object parts;                    ///< A tuple's outlines, or else None.

  static void bind(nb::module_& module);
};

}  // namespace kernelcast::python
