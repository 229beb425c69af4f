#include "kernel_registry/broadcasting.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace kernelcast {
namespace {

void check_can_have_axes(std::string_view role, const Port& port, std::size_t count) {
  if (count == 0) return;
  if (port.type.is_opaque()) {
    throw ArgumentError(fmt::format(
        "{} {} is {}, and there are no arrays of those to broadcast; use map for many calls", role,
        port.name, port.type.is_bytes() ? "a bytes value" : "a " + describe(port.type)));
  }
  if (port.type.rank + count > max_rank) {
    throw LimitError(fmt::format("{} {} would have {} axes, but the most is {}", role, port.name,
                                 port.type.rank + count, max_rank));
  }
}

std::string describe_leading(const Port& input, ValueView argument, std::size_t count) {
  return fmt::format("{} is {}, with leading axes [{}]", input.name,
                     describe(input.type.element, {argument.extents, count + input.type.rank}),
                     fmt::join(argument.extents, argument.extents + count, ","));
}

}  // namespace

std::vector<std::int64_t> broadcast_shape(std::span<const Port> inputs,
                                          std::span<const Port> results,
                                          std::span<const ValueView> arguments,
                                          std::span<const std::uint8_t> leading) {
  if (arguments.size() != inputs.size() || leading.size() != inputs.size()) {
    throw ArgumentError(fmt::format("the kernel takes {} argument{}, but got {}", inputs.size(),
                                    inputs.size() == 1 ? "" : "s", arguments.size()));
  }
  std::vector<std::int64_t> shape(leading.empty() ? 0 : std::ranges::max(leading), 1);
  std::vector<std::size_t> decided_by(shape.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    check_can_have_axes("argument", inputs[input], leading[input]);
    const std::int64_t* extent = arguments[input].extents;
    for (std::size_t axis = shape.size() - leading[input]; axis < shape.size(); ++axis, ++extent) {
      if (*extent == 1 || *extent == shape[axis]) continue;
      if (shape[axis] != 1) {
        const std::size_t other = decided_by[axis];
        throw ArgumentError(fmt::format(
            "the arguments don't broadcast: {}, and {}; counted from the last, such axes must be "
            "equal or 1",
            describe_leading(inputs[other], arguments[other], leading[other]),
            describe_leading(inputs[input], arguments[input], leading[input])));
      }
      shape[axis] = *extent;
      decided_by[axis] = input;
    }
  }
  for (const Port& result : results) check_can_have_axes("the kernel's", result, shape.size());
  return shape;
}

void pack_broadcast(ByteSink& sink, std::span<const Port> inputs,
                    std::span<const ValueView> arguments, std::span<const std::uint8_t> leading) {
  const std::size_t origin = sink.size();
  sink.append(std::as_bytes(leading));
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    pack_value(sink, origin, with_leading_axes(inputs[input].type, leading[input]),
               arguments[input]);
  }
}

std::span<const std::uint8_t> unpack_broadcast(ByteReader& reader, std::span<const Port> inputs,
                                               std::span<ValueView> arguments) {
  const std::span leading(reinterpret_cast<const std::uint8_t*>(reader.take(inputs.size()).data()),
                          inputs.size());
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    arguments[input] = unpack_value(reader, with_leading_axes(inputs[input].type, leading[input]));
  }
  return leading;
}

}  // namespace kernelcast
