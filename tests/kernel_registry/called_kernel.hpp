// Takes a source all the way to calls in this process, and makes and reads the values of tests.
#pragma once

#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>

#include "kernel_registry/definition.hpp"
#include "kernel_registry/loader.hpp"
#include "wire/column.hpp"

namespace kernelcast::testing {

using Values = std::vector<Value>;

/// The test's values get their types from the kernel; only their sizes are checked.
template <class T>
Value one(const T& value) {
  return {{}, {}, Bytes::copy_of(std::as_bytes(std::span(&value, 1)))};
}

template <class T>
Value many(const std::vector<T>& elements, std::vector<std::int64_t> extents = {}) {
  if (extents.empty()) extents.push_back(static_cast<std::int64_t>(elements.size()));
  return {{}, std::move(extents), Bytes::copy_of(std::as_bytes(std::span(elements)))};
}

inline Value characters(std::string_view text) {
  return many(std::vector(text.begin(), text.end()));
}

template <class T>
std::vector<T> elements_of(const Value& value) {
  if (value.element.size_bytes != sizeof(T)) throw std::logic_error("a result has another type");
  std::vector<T> elements(value.data.size() / sizeof(T));
  if (!elements.empty()) std::memcpy(elements.data(), value.data.data(), value.data.size());
  return elements;
}

template <class T>
T as(const Value& value) {
  if (!value.extents.empty()) throw std::logic_error("a result is an array");
  return elements_of<T>(value).front();
}

inline std::string string_of(const Value& value) { return std::string(text_of(value.data.span())); }

/// An argument of a call over rows: one value that goes whole to all, or a value for each.
struct Rows {
  Rows(Value whole) : values{std::move(whole)}, is_whole(true) {}
  Rows(Values each) : values(std::move(each)) {}

  Values values;
  bool is_whole = false;
};

/// A sink that moves whenever it grows and is full of rubbish, to show up stale pointers and bytes
/// that nothing wrote.
class RestlessSink final : public ByteSink {
 private:
  void grow(std::size_t capacity) override;

  std::vector<Buffer> homes_;
};

class CalledKernel {
 public:
  static constexpr std::size_t roomy_bytes = std::size_t{1} << 30;

  CalledKernel(const Source& source, const KernelOptions& options, std::size_t max_result_bytes);
  explicit CalledKernel(Definition definition, std::size_t max_result_bytes = roomy_bytes);

  static CalledKernel c(const std::string& code, std::string shapes = {},
                        std::size_t max_result_bytes = roomy_bytes);
  static CalledKernel cpp(const std::string& code, std::string shapes = {},
                          std::size_t max_result_bytes = roomy_bytes);

  [[nodiscard]] const Definition& definition() const { return definition_; }
  [[nodiscard]] std::string describe() const { return kernelcast::describe(definition_.signature); }
  Caller& caller() { return caller_; }
  [[nodiscard]] Buffer pack(const Values& arguments) const;

  /// The results of one call. Throws its failure.
  Values call_once(const Values& arguments);

  /// The results of each row. Throws the failure.
  std::vector<Values> call_rows(const std::vector<Rows>& arguments, std::int64_t rows);

  /// For a kernel without state: calls it alone, over whole columns and over dense ones, and checks
  /// that all give the same bytes, or the same failure.
  Values call(const Values& arguments);

  /// Likewise, for a kernel with one result.
  Value operator()(const Values& arguments);

 private:
  Definition definition_;
  LoadedKernel loaded_;
  Caller caller_;
};

/// Native code for a definition, through a cache of its own.
Descriptor native_code_of(const Definition& definition);

}  // namespace kernelcast::testing
