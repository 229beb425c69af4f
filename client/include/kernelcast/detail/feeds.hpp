// Not part of the interface: how `imap` reads its arguments, a row at a time.
#pragma once

#include <iterator>
#include <optional>
#include <tuple>

#include <kernelcast/detail/links.hpp>

namespace kernelcast::detail {

/// Cuts rows into maps, keeps a bounded number of those under way, and reads their results.
class Batches {
 public:
  /// `shape` has the whole arguments, and an empty column for each of the others.
  Batches(const std::shared_ptr<Session>& session, MapBuilder& shape, const TaskOptions& options);
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;
  ~Batches();

  [[nodiscard]] bool wants_row() const;
  /// One for each input. Those of whole arguments aren't read.
  void add_row(std::span<const ValueRef> values);
  /// `error` may be null. It is thrown after the results of the rows so far.
  void end_input(std::exception_ptr error);

  /// Moves to the open batch's next row. False if it has none.
  bool step();
  /// Waits for the next batch. False if there is none.
  bool open_next();
  /// Throws the row's error.
  void read(std::span<ValueRef> results) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

template <class A>
using IteratorOf = decltype(std::ranges::begin(std::declval<A&>()));

template <class A, class P>
concept StreamFor =
    !OperandFor<std::remove_cvref_t<A>, P> && rank_of<A> <= 1 &&
    std::input_iterator<IteratorOf<A>> && ArgumentFor<std::iter_value_t<IteratorOf<A>>, P>;

/// An argument that goes whole to every row, and was copied at the start.
template <class A, class P>
class Feed {
 public:
  Feed(A&& given, MapBuilder& shape, const RemoteKernel& kernel, std::size_t input) {
    add_operand<P>(shape, given, kernel, input);
  }
  static bool advance() { return true; }
  [[nodiscard]] static int row() { return 0; }
  static Argument<int, 0> hold(int row, const RemoteKernel& /*kernel*/) {
    return Argument<int, 0>(row);
  }
};

/// A column. `A` is a reference if the range is its caller's.
template <class A, class P>
  requires StreamFor<A, P>
class Feed<A, P> {
 public:
  Feed(A&& given, MapBuilder& shape, const RemoteKernel& /*kernel*/, std::size_t input)
      : range_(std::forward<A>(given)), input_(input) {
    shape.add_column();
  }
  /// It steps only when a row is wanted, since a step may wait for input.
  bool advance() {
    position_ ? void(++*position_) : void(position_.emplace(std::ranges::begin(range_)));
    return *position_ != std::ranges::end(range_);
  }
  decltype(auto) row() { return **position_; }
  ArgumentOf<P> hold(const std::iter_value_t<IteratorOf<A>>& row,
                     const RemoteKernel& kernel) const {
    return {row, kernel, input_};
  }

 private:
  A range_;
  std::size_t input_;
  std::optional<IteratorOf<A>> position_;
};

/// An `imap` whose arguments' types are forgotten.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// Adds the next row. False if there is none.
  virtual bool pull(Batches& batches) = 0;
};

template <class... Feeds>
class FeedSource final : public RowSource {
 public:
  FeedSource(KernelHandle kernel, Feeds... feeds)
      : kernel_(std::move(kernel)), feeds_(std::move(feeds)...) {}

  bool pull(Batches& batches) override {
    const auto add = [&](const auto&... held) { batches.add_row(std::array{held.ref()...}); };
    const auto pull_each = [&](Feeds&... feed) {
      if (!(feed.advance() && ...)) return false;
      // One expression, since what is held may point into a temporary row.
      add(feed.hold(feed.row(), *kernel_)...);
      return true;
    };
    return std::apply(pull_each, feeds_);
  }

 private:
  KernelHandle kernel_;
  std::tuple<Feeds...> feeds_;
};

/// Moves to the next result, first reading as many rows as there is room for. False at the end.
bool advance(Batches& batches, RowSource& source);

}  // namespace kernelcast::detail
