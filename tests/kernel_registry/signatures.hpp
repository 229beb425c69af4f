// Short ways to spell signatures in tests that need no compiler.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast::testing {

inline Term number(std::int64_t value) { return {Term::Op::number, value}; }
inline Term variable(std::int64_t index) { return {Term::Op::variable, index}; }
constexpr Term plus{Term::Op::add};
constexpr Term minus{Term::Op::subtract};
constexpr Term times{Term::Op::multiply};
constexpr Term over{Term::Op::divide};

inline Parameter parameter(std::string name, Kind kind, Role role = Role::input,
                           std::vector<Extent> extents = {}) {
  const auto rank = static_cast<std::uint32_t>(extents.size());
  return {std::move(name), Type::of(kind, rank), role, std::move(extents)};
}

/// (a: float64[m,k], b: float64[k,n]) -> float64[m,n]
inline Signature matmul_signature() {
  return {{parameter("m", Kind::uint64, Role::dimension),
           parameter("k", Kind::uint64, Role::dimension),
           parameter("n", Kind::uint64, Role::dimension),
           parameter("a", Kind::float64, Role::input, {{variable(0)}, {variable(1)}}),
           parameter("b", Kind::float64, Role::input, {{variable(1)}, {variable(2)}}),
           parameter("c", Kind::float64, Role::output, {{variable(0)}, {variable(2)}})}};
}

/// (text: string, cap: int32) -> int32[cap], trimmed to the returned value.
inline Signature find_signature() {
  Signature signature{{parameter("text", Kind::text, Role::input, {{}}),
                       parameter("hits", Kind::int32, Role::output, {{variable(2)}}),
                       parameter("cap", Kind::int32)},
                      {Type::of(Kind::int32)}};
  signature.parameters[1].trim_slot = 3;
  return signature;
}

}  // namespace kernelcast::testing
