// What each of a user's futures may end with, worked out without any of the product's code.
#pragma once

#include <optional>
#include <vector>

#include "client/ticket.hpp"
#include "simulator/world.hpp"

namespace kernelcast::simulator {

/// A task, a map or a put, as its user meant it.
struct Wish {
  enum class Kind : std::uint8_t { task, map, put };

  Kind kind = Kind::task;
  std::vector<Errand> errands;      ///< One for each row. A put's only gives it its content.
  std::vector<std::size_t> inputs;  ///< Earlier wishes.
  wire::RunOptions options;
  bool memoized = false;
  bool cancelled = false;

  /// It hangs, and only cancelling will end it.
  [[nodiscard]] bool is_endless() const {
    return errands.front().conduct == Conduct::hangs && options.timeout_s == 0;
  }
};

class Model {
 public:
  explicit Model(World& world) : world_(world) {}

  /// Returns its number.
  std::size_t add(Wish wish);
  Wish& wish(std::size_t number) { return entries_[number].wish; }
  /// Of a wish that can succeed.
  [[nodiscard]] const Content& content_of(std::size_t number) const {
    return *entries_[number].content;
  }
  /// Whatever hasn't ended may now fail for this reason.
  void on_closed(FailureKind kind) { closed_ = kind; }

  /// Fails unless the ticket, which is done, shows an outcome that this wish may have. Returns a
  /// fingerprint of all of it that may never change.
  std::uint64_t judge(std::size_t number, const detail::Ticket& ticket);

 private:
  struct Entry {
    Wish wish;
    std::vector<std::optional<std::uint64_t>> answers{};  ///< Empty for a row that can't succeed.
    std::optional<Content> content{};                     ///< What its dependants get.
  };

  std::uint64_t judge_rows(std::size_t number, const detail::MapResults& results);
  void judge_failure(std::size_t number, const Failure& failure);
  void judge_runs(const Wish& wish);
  [[nodiscard]] bool earned(const Wish& wish, Errand errand, const Failure& failure) const;
  /// Whether that wish can be the origin of this failure.
  [[nodiscard]] bool originates(const Wish& wish, const Failure& failure) const;
  /// Whether a value that was made with its help may be impossible to make again.
  [[nodiscard]] bool may_not_repeat(const Wish& wish) const;

  World& world_;
  std::vector<Entry> entries_;
  std::optional<FailureKind> closed_;
};

}  // namespace kernelcast::simulator
