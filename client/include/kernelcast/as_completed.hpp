// Futures in the order in which they end.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include <kernelcast/future.hpp>

namespace kernelcast {

/// A range for one pass by one thread. Stepping through it waits for the next future to end.
template <class T>
class Completed {
 public:
  class Iterator {
   public:
    using value_type = Future<T>;            // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    explicit Iterator(Completed& range) : range_(&range) {}

    const Future<T>& operator*() const { return range_->current_; }
    Iterator& operator++() {
      range_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !range_->current_.valid(); }

   private:
    Completed* range_;
  };

  explicit Completed(std::vector<Future<T>> futures)
      : futures_(std::move(futures)), left_(futures_.size()) {
    for (std::size_t index = 0; index < left_; ++index) {
      detail::watch(futures_[index].job(), completions_, index);
    }
  }
  Completed(Completed&&) noexcept = default;
  Completed& operator=(Completed&&) noexcept = default;
  ~Completed() = default;

  Iterator begin() { return ++Iterator(*this); }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  void advance() {
    current_ = {};
    if (left_ == 0) return;
    current_ = std::move(futures_[detail::next_completed(*completions_)]);
    --left_;
  }

  std::shared_ptr<detail::Completions> completions_ = detail::make_completions();
  std::vector<Future<T>> futures_;
  std::size_t left_;
  Future<T> current_;
};

/// `for (const auto& future : kc::as_completed(futures))`. They may be of several clients.
template <class T>
Completed<T> as_completed(std::vector<Future<T>> futures) {
  return Completed<T>(std::move(futures));
}

}  // namespace kernelcast
