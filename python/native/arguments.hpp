// Python's objects as a kernel's arguments.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include <boost/container/small_vector.hpp>

#include "bindings.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::python {

/// One object in exactly this type, which outlasts it.
/// Its ArgumentError goes on from "argument x ".
class Argument {
 public:
  /// With `broadcasts`, it may have more axes than the type.
  Argument(const Type& type, nb::handle object, bool broadcasts)
      : type_(&type), data_(hold(object, broadcasts)) {}

  [[nodiscard]] std::size_t rank() const { return extents_.size(); }
  /// Valid until this moves.
  [[nodiscard]] ValueView view() const {
    return {data_ != nullptr ? data_ : number_.data(), extents_.data()};
  }
  /// With zeros between a struct's fields, so that equal values have equal bytes.
  [[nodiscard]] Value copy() const;

 private:
  /// These return the elements, or null for `number_`.
  const std::byte* hold(nb::handle object, bool broadcasts);
  const std::byte* hold_text(nb::handle object);
  const std::byte* hold_copy(Value value);

  alignas(16) std::array<std::byte, 16> number_;
  const Type* type_;
  boost::container::small_vector<std::int64_t, 4> extents_;
  nb::object lender_;
  Bytes copy_;
  const std::byte* data_;
};

/// One call's arguments, in exactly the inputs' types. What is in the right form already is not
/// copied, and a few numbers or arrays need no allocation. It is made and destroyed with the GIL.
class Arguments {
 public:
  /// With `broadcasts`, an argument may have more axes than its input. Throws an ArgumentError that
  /// names `kernel` and the argument.
  Arguments(std::string_view kernel, std::span<const Port> inputs,
            std::span<PyObject* const> objects, bool broadcasts);
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() = default;

  /// As `Caller::call_unpacked` and `Caller::call_broadcast` take them.
  [[nodiscard]] std::span<const ValueView> values() const {
    return {values_.data(), values_.size()};
  }
  /// The extra axes of each argument; empty if none has any.
  [[nodiscard]] std::span<const std::uint8_t> leading() const {
    return {leading_.data(), leading_.size()};
  }

 private:
  static constexpr std::size_t usual_count = 6;

  boost::container::small_vector<Argument, usual_count> held_;
  boost::container::small_vector<ValueView, usual_count> values_;
  boost::container::small_vector<std::uint8_t, usual_count> leading_;
};

/// A copy of one argument, which has no extra axes. Throws likewise.
Value value_from(std::string_view kernel, const Port& input, nb::handle object);

}  // namespace kernelcast::python
