// What a MapBuilder has gathered, for the library's own use.
#pragma once

#include <kernelcast/detail/bridge.hpp>

#include "client/session.hpp"
#include "client/value_ref.hpp"

namespace kernelcast::detail {

inline ResultOf result_of(const LinkRef& link) {
  return {*link.job, link.member, link.same_element};
}

struct MapBuilder::State {
  Session* session;
  KernelHandle kernel;
  Time began = Clock::now();
  std::vector<MapOperand> operands;
  std::optional<std::size_t> first_column;

  [[nodiscard]] const Type& next_type() const { return kernel->inputs()[operands.size()].type; }
};

}  // namespace kernelcast::detail
