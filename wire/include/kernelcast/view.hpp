// Arrays of any rank, for kernels and for their callers. Both kinds are dense and in row-major
// order.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace kernelcast {

/// An array that somebody else owns. `View<const double, 2>` is a matrix to read.
template <class T, std::size_t Rank>
class View {
  static_assert(Rank >= 1, "pass a single value as itself");

 public:
  using Shape = std::array<std::size_t, Rank>;

  constexpr View() = default;
  constexpr View(T* data, const Shape& shape) : data_(data), shape_(shape) {}
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_const_v<U>)
  constexpr View(const View<U, Rank>& other) : data_(other.data()), shape_(other.shape()) {}

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr const Shape& shape() const { return shape_; }
  [[nodiscard]] constexpr std::size_t extent(std::size_t axis) const { return shape_[axis]; }
  /// The number of elements, over all axes.
  [[nodiscard]] constexpr std::size_t size() const {
    std::size_t count = 1;
    for (const std::size_t length : shape_) count *= length;
    return count;
  }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size(); }

  /// The element at one index for each axis. Not checked.
  template <class... Index>
    requires(sizeof...(Index) == Rank)
  constexpr T& operator()(Index... index) const {
    std::size_t offset = 0;
    std::size_t axis = 0;
    ((offset = (offset * shape_[axis++]) + static_cast<std::size_t>(index)), ...);
    return data_[offset];
  }

  /// What lies at `index` on the first axis: an element, or a view of one rank less. Not checked.
  constexpr decltype(auto) operator[](std::size_t index) const {
    if constexpr (Rank == 1) {
      return data_[index];
    } else {
      typename View<T, Rank - 1>::Shape rest{};
      for (std::size_t axis = 1; axis < Rank; ++axis) rest[axis - 1] = shape_[axis];
      return View<T, Rank - 1>(data_ + (index * View<T, Rank - 1>(data_, rest).size()), rest);
    }
  }

 private:
  T* data_ = nullptr;
  Shape shape_{};
};

/// An array that owns its elements, with the members of a View. It is how arrays of rank 2 and up
/// are returned.
template <class T, std::size_t Rank>
class Array {
 public:
  using Shape = std::array<std::size_t, Rank>;

  Array() = default;
  /// Filled with zeros.
  explicit Array(const Shape& shape) : shape_(shape), elements_(new T[size()]()) {}
  explicit Array(View<const T, Rank> source) : Array(source.shape()) {
    for (std::size_t i = 0, count = size(); i < count; ++i) elements_[i] = source.data()[i];
  }
  Array(const Array& other) : Array(other.view()) {}
  Array(Array&& other) noexcept
      : shape_(std::exchange(other.shape_, {})), elements_(std::move(other.elements_)) {}
  Array& operator=(Array other) noexcept {
    std::swap(shape_, other.shape_);
    std::swap(elements_, other.elements_);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] View<T, Rank> view() { return {data(), shape_}; }
  [[nodiscard]] View<const T, Rank> view() const { return {data(), shape_}; }
  operator View<T, Rank>() { return view(); }
  operator View<const T, Rank>() const { return view(); }

  [[nodiscard]] T* data() { return elements_.get(); }
  [[nodiscard]] const T* data() const { return elements_.get(); }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t extent(std::size_t axis) const { return shape_[axis]; }
  [[nodiscard]] std::size_t size() const { return View<const T, Rank>(nullptr, shape_).size(); }
  [[nodiscard]] T* begin() { return data(); }
  [[nodiscard]] T* end() { return data() + size(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }

  template <class... Index>
  T& operator()(Index... index) {
    return view()(index...);
  }
  template <class... Index>
  const T& operator()(Index... index) const {
    return view()(index...);
  }
  decltype(auto) operator[](std::size_t index) { return view()[index]; }
  decltype(auto) operator[](std::size_t index) const { return view()[index]; }

 private:
  Shape shape_{};
  // Not a vector, which would pack bool into bits.
  std::unique_ptr<T[]> elements_;  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace kernelcast
