// The options that have a grammar: shapes, addresses and sizes.
#include <fmt/format.h>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/extent.hpp"
#include "kernel_registry/shapes.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "wire/address.hpp"

namespace kernelcast::fuzz {
namespace {

/// As messages write it.
std::string text_of_formula(const Formula& formula) {
  Signature names;
  Extent extent;
  for (const NamedTerm& term : formula) {
    const bool named = term.op == Term::Op::variable;
    extent.push_back({term.op, named ? std::ssize(names.free_variables) : term.number});
    if (named) names.free_variables.push_back(term.name);
  }
  return describe_extent(names, extent);
}

void parse_shapes_option(ByteSpan input) {
  for (const Shape& shape : parse_shapes(text_of(input))) {
    require(!shape.name.empty() && (shape.direction || shape.axes));
    for (const Formula& formula : shape.axes.value_or(std::vector<Formula>())) {
      const std::string text = fmt::format("x[{}]", text_of_formula(formula));
      require(surely([&] { return parse_shapes(text); }).at(0).axes ==
              std::vector<Formula>{formula});
    }
  }
}

Seeds shape_seeds() {
  return texts(
      {"x[n] out y[n-1]", "a[m][k], b[k,n]; inout c[(m+1)/2*n]", "out o[] out s[64]:return in in"});
}

void parse_address(ByteSpan input) {
  const auto address = wire::TcpAddress::parse(text_of(input));
  const auto again = surely([&] { return wire::TcpAddress::parse(address.url()); });
  require(again.host == address.host && again.port == address.port);
}

Seeds address_seeds() { return texts({"head:7000", "tcp://[::1]:0", "*:1"}); }

void parse_size_option(ByteSpan input) {
  const std::uint64_t bytes = parse_size(text_of(input), "size");
  require(!describe_size(bytes).empty());
  if (bytes >= std::uint64_t{1} << 53) return;
  require(surely([&] { return parse_size(std::to_string(bytes), "size"); }) == bytes);
}

Seeds size_seeds() { return texts({"500M", "1.5GiB", "4096"}); }

}  // namespace

std::vector<Parser> parsers() {
  return {{"shapes", parse_shapes_option, only<CompileError, LimitError>, shape_seeds},
          {"address", parse_address, only<ArgumentError>, address_seeds},
          {"size", parse_size_option, only<ArgumentError>, size_seeds}};
}

}  // namespace kernelcast::fuzz
