// The library's side of `Kernel::bind`: matches names to parameters, and values to their types.
#include <algorithm>
#include <complex>

#include <fmt/format.h>

#include <kernelcast/detail/bridge.hpp>

#include "client/bindable.hpp"
#include "client/declared_call.hpp"
#include "client/registry.hpp"
#include "kernel_registry/padding.hpp"

namespace kernelcast::detail {
namespace {

template <class T>
Value value_of(const Element& element, const T& number) {
  return {element, {}, Bytes::copy_of(std::as_bytes(std::span(&number, 1)))};
}

template <class T>
T read_as(const BoundValue& given) {
  return ByteReader(given.data).get<T>();
}

/// Numbers convert as they do for `submit`. Empty if this one doesn't.
std::optional<Value> convert_number(const BoundValue& given, const Element& to) {
  const auto [family, size] = given.type.element;
  const bool is_whole = family == Family::signed_integer || family == Family::unsigned_integer ||
                        family == Family::any_integer || family == Family::boolean;
  std::complex<long double> number;
  if (is_whole) {
    // The low bytes come first.
    std::uint64_t bits = 0;
    std::memcpy(&bits, given.data.data(), std::min(size, sizeof bits));
    const std::size_t spare_bits = 64 - (8 * size);
    const std::int64_t with_sign = static_cast<std::int64_t>(bits << spare_bits) >> spare_bits;
    const bool negative = family != Family::unsigned_integer && with_sign < 0;
    if (is_integer(to.kind)) {
      const std::uint64_t most =
          UINT64_MAX >> (64 - (8 * to.size_bytes) + (is_signed(to.kind) ? 1 : 0));
      if (negative ? !is_signed(to.kind) || ~static_cast<std::uint64_t>(with_sign) > most
                   : bits > most) {
        throw ArgumentError(fmt::format("{} is {}, which doesn't fit the kernel's {}", given.name,
                                        negative ? std::to_string(with_sign) : std::to_string(bits),
                                        describe(to)));
      }
      if (negative) bits = static_cast<std::uint64_t>(with_sign);
      return Value{to, {}, Bytes::copy_of(std::as_bytes(std::span(&bits, 1)).first(to.size_bytes))};
    }
    number = negative ? static_cast<long double>(with_sign) : static_cast<long double>(bits);
  } else if (family == Family::real && size <= sizeof(double)) {
    number = size == sizeof(float) ? read_as<float>(given) : read_as<double>(given);
  } else if (family == Family::complex && is_complex(to.kind)) {
    number = size == sizeof(std::complex<float>) ? read_as<std::complex<float>>(given)
                                                 : read_as<std::complex<double>>(given);
  } else {
    return std::nullopt;
  }
  if (to.kind == Kind::float32) return value_of(to, static_cast<float>(number.real()));
  if (to.kind == Kind::float64) return value_of(to, static_cast<double>(number.real()));
  if (to.kind == Kind::complex64) return value_of(to, std::complex<float>(number));
  if (to.kind == Kind::complex128) return value_of(to, std::complex<double>(number));
  return std::nullopt;
}

Value constant_for(const BoundValue& given, const Signature& signature, const Port& port) {
  if (matches(given.type, port.type)) {
    Buffer data(given.data);
    // What lies between a struct's fields would make equal values differ.
    Padding(port.type.element).clear(data.data(), data.size());
    return {port.type.element, given.extents, Bytes(std::move(data))};
  }
  if (given.type.rank == 0 && port.type.rank == 0) {
    if (auto number = convert_number(given, port.type.element)) return std::move(*number);
  }
  throw ArgumentError(fmt::format("{} is {}, but the kernel takes {}", given.name,
                                  describe(given.type), describe(signature, port)));
}

Binding binding_for(const BoundValue& given, const Signature& signature) {
  const Port port = find_bindable(signature, given.name);
  const bool takes_kernel = signature.parameters[port.slot].role == Role::function;
  if (takes_kernel != (given.kernel != nullptr)) {
    throw ArgumentError(takes_kernel ? given.name + " is a function pointer: bind it to a kernel"
                                     : given.name + " is no function pointer: bind it to a value");
  }
  if (takes_kernel) return {port.slot, given.kernel->definition()};
  return {port.slot, constant_for(given, signature, port)};
}

}  // namespace

void hold_constant(BoundValue& held, DeclaredType type, ValueRef value) {
  held.extents.assign(value.extents, value.extents + type.rank);
  std::size_t size = type.element.size_bytes;
  for (const std::int64_t extent : held.extents) size *= static_cast<std::size_t>(extent);
  const auto* first = static_cast<const std::byte*>(value.data);
  held.data.assign(first, first + size);
  held.type = std::move(type);
}

KernelHandle bind(const RemoteKernel& kernel, std::span<const BoundValue* const> values,
                  const DeclaredCall& call) {
  const Definition& definition = kernel.definition();
  kernel.require_names();
  std::vector<Binding> bindings;
  try {
    for (const BoundValue* value : values)
      bindings.push_back(binding_for(*value, definition.signature));
    sort_bindings(definition.signature, bindings);
  } catch (const ArgumentError& error) {
    throw ArgumentError(fmt::format("{}: {}", definition.name, error.what()));
  }
  Definition bound = kernel.registry().definer().bind(definition, bindings);
  check_declared_call(bound, call);
  return kernel.registry().add(std::move(bound));
}

}  // namespace kernelcast::detail
