// The results of an `imap`, in order, as they come.
#pragma once

#include <iterator>
#include <memory>
#include <utility>

#include <kernelcast/detail/feeds.hpp>

namespace kernelcast {

/// A range for one pass by one thread. Only stepping through it reads its input, so a slow reader
/// holds the work back. Destroying it cancels what is under way.
template <class T>
class Stream {
 public:
  class Iterator {
   public:
    using value_type = T;                    // NOLINT(readability-identifier-naming)
    using difference_type = std::ptrdiff_t;  // NOLINT(readability-identifier-naming)

    explicit Iterator(Stream& stream) : stream_(&stream) {}

    /// Throws the error of a row that failed, which has `row()`. Later rows can still be read.
    T operator*() const {
      std::array<detail::ValueRef, detail::result_count<T>> values;
      stream_->batches_->read(values);
      return detail::read_results<T>(values, std::make_index_sequence<values.size()>());
    }
    /// Throws what the input threw, or what fails all rows alike. That ends the stream.
    Iterator& operator++() {
      stream_->has_row_ = false;
      stream_->has_row_ = detail::advance(*stream_->batches_, *stream_->source_);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !stream_->has_row_; }

   private:
    Stream* stream_;
  };

  /// Waits for the first result. Called again, it goes on from the row last reached.
  Iterator begin() {
    if (!batches_) throw Error("this stream was moved from");
    return has_row_ ? Iterator(*this) : ++Iterator(*this);
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

 private:
  friend class Client;

  Stream(std::unique_ptr<detail::Batches> batches, std::unique_ptr<detail::RowSource> source)
      : batches_(std::move(batches)), source_(std::move(source)) {}

  std::unique_ptr<detail::Batches> batches_;
  std::unique_ptr<detail::RowSource> source_;
  bool has_row_ = false;
};

}  // namespace kernelcast
