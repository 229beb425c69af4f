// Raw bytes: a growing buffer to write, shared slices to keep, and a checked reader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <kernelcast/error.hpp>

namespace kernelcast {

using ByteSpan = std::span<const std::byte>;

inline ByteSpan bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// `alignment` is a power of two.
constexpr std::size_t round_up(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) & ~(alignment - 1);
}

/// Bytes that don't follow their format: cut short, damaged, or something else altogether.
class FormatError : public Error {
 public:
  using Error::Error;
};

/// Somewhere to append bytes. Its start is aligned for any value. Growing may move it.
class ByteSink {
 public:
  static constexpr std::size_t alignment = 64;

  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;

  [[nodiscard]] std::byte* data() { return data_; }
  [[nodiscard]] const std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] ByteSpan span() const { return {data_, size_}; }

  void reserve(std::size_t capacity) {
    if (capacity > capacity_) grow(capacity);
  }

  /// Adds `count` bytes that the caller must fill, and returns the first.
  std::byte* extend(std::size_t count) {
    reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }

  void append(ByteSpan bytes) {
    if (!bytes.empty()) std::memcpy(extend(bytes.size()), bytes.data(), bytes.size());
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void put(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }

  /// Overwrites what an earlier `put` wrote at `offset`.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  void put_at(std::size_t offset, const T& value) {
    std::memcpy(data_ + offset, &value, sizeof value);
  }

  /// Appends zeros until the distance from `origin` is a multiple of `multiple`.
  void pad(std::size_t multiple, std::size_t origin = 0) {
    const std::size_t count = round_up(size_ - origin, multiple) - (size_ - origin);
    if (count != 0) std::memset(extend(count), 0, count);
  }

  void truncate(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 protected:
  ByteSink() = default;
  ~ByteSink() = default;

  /// Makes `capacity_` at least `capacity`, keeping the content.
  virtual void grow(std::size_t capacity) = 0;

  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// A ByteSink on the heap. Unlike a vector, it doesn't clear what it adds.
class Buffer final : public ByteSink {
 public:
  Buffer() = default;
  explicit Buffer(ByteSpan bytes) { append(bytes); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer();

  void swap(Buffer& other) noexcept;

 private:
  void grow(std::size_t capacity) override;

  void* allocation_ = nullptr;
};

/// Bytes that never change, kept alive by any of their slices. Cheap to copy.
class Bytes {
 public:
  Bytes() = default;
  /// Takes the buffer over, so these bytes are aligned as it was.
  explicit Bytes(Buffer buffer);
  Bytes(std::shared_ptr<const void> owner, ByteSpan bytes)
      : owner_(std::move(owner)), bytes_(bytes) {}

  /// An aligned copy.
  static Bytes copy_of(ByteSpan bytes) { return Bytes(Buffer(bytes)); }

  [[nodiscard]] const std::byte* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] ByteSpan span() const { return bytes_; }

  /// `part` lies within these bytes.
  [[nodiscard]] Bytes slice(ByteSpan part) const { return {owner_, part}; }

  bool operator==(const Bytes& other) const { return text_of(bytes_) == text_of(other.bytes_); }

 private:
  std::shared_ptr<const void> owner_;
  ByteSpan bytes_;
};

/// Reads what a ByteSink wrote. Every call throws FormatError rather than pass the end.
class ByteReader {
 public:
  explicit ByteReader(ByteSpan bytes) : bytes_(bytes) {}

  [[nodiscard]] bool done() const { return offset_ == bytes_.size(); }
  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t remaining() const { return bytes_.size() - offset_; }

  ByteSpan take(std::size_t count) {
    if (count > remaining()) throw_short(count);
    return bytes_.subspan(std::exchange(offset_, offset_ + count), count);
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  /// Passes over what `ByteSink::pad` added.
  void skip_padding(std::size_t multiple) { take(round_up(offset_, multiple) - offset_); }

 private:
  [[noreturn]] void throw_short(std::size_t wanted) const;

  ByteSpan bytes_;
  std::size_t offset_ = 0;
};

}  // namespace kernelcast
