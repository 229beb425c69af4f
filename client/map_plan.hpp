// Cuts a map into tasks, and puts their results together. No I/O.
//
// Nothing is known of a row's cost at first, so pieces start at one row and grow with what is
// measured. A piece that fails is run again in parts, until each failure has its own row.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "kernel_registry/linked_call.hpp"
#include "support/failure.hpp"
#include "support/mean_time.hpp"
#include "wire/column.hpp"

namespace kernelcast::detail {

struct MapResults {
  /// One for each of the kernel's results, with all rows. A row that failed is blank.
  std::vector<Column> columns;
  /// By row. The messages name the kernel but not the row.
  std::map<std::int64_t, Failure> failures;
};

class MapPlan {
 public:
  struct Piece {
    std::int64_t first = 0;
    std::int64_t rows = 0;
    std::uint8_t losses = 0;  ///< As in RunOptions.
    bool enlarged = false;    ///< So that it travels in shared memory.
  };

  /// A column that is whole or has all rows; or a link, as its sequence's types up to its own.
  using Argument = std::variant<Column, std::vector<Type>>;

  enum class Cutting : std::uint8_t {
    measured,
    one_piece,
    memoized_calls,  ///< Each piece is one row, with a single call's arguments and results.
  };

  MapPlan(std::vector<Argument> arguments, std::int64_t rows, const std::vector<Type>& result_types,
          Cutting cutting = Cutting::measured);

  /// The next piece to send, if a cluster with so many slots could use one now. On
  /// `one_host`, quick rows go in pieces that are large enough to travel in shared memory.
  [[nodiscard]] std::optional<Piece> next(std::uint64_t slots, bool one_host = false) const;
  /// Without heads and padding.
  [[nodiscard]] std::size_t packed_bytes(Piece piece) const;
  void pack(Piece piece, std::span<const Port> inputs, ByteSink& sink) const;
  [[nodiscard]] Buffer describe(Piece piece, std::span<const Port> inputs) const;
  /// Of a map without links.
  [[nodiscard]] std::vector<ValueView> arguments_of(std::int64_t row) const;
  /// For the piece that `next` gave. One of the four calls below must follow.
  void on_sent(Piece piece);

  /// `payload` is aligned. Throws FormatError.
  void on_value(Piece piece, Bytes payload, float run_s);
  void on_failure(Piece piece, Failure failure, float run_s);
  /// Its worker was lost: it goes again in parts, and after a second loss in single rows.
  void on_suspect(Piece piece);
  /// It is to be sent again as it is.
  void on_lost(Piece piece);

  [[nodiscard]] bool memoizes() const { return cutting_ == Cutting::memoized_calls; }
  [[nodiscard]] std::int64_t rows_done() const { return rows_done_; }
  [[nodiscard]] bool finished() const { return rows_done_ == rows_; }
  /// Complete once it has finished.
  [[nodiscard]] const MapResults& results() const { return results_; }

 private:
  struct Early {
    std::int64_t rows;
    std::optional<Bytes> payload;  ///< Empty for a row that failed.
  };

  [[nodiscard]] Piece cut(std::int64_t slots, bool one_host) const;
  /// How many of the next rows, up to `most` and at least one, fit in so many bytes each way.
  [[nodiscard]] std::int64_t rows_within(std::size_t size_bytes, std::int64_t most) const;
  /// The larger of its arguments and its results, without what every piece carries.
  [[nodiscard]] std::size_t own_bytes(Piece piece) const;
  [[nodiscard]] std::vector<LinkedArgument> linked(Piece piece) const;
  void split(Piece piece, std::int64_t part_rows);
  void settle(Piece piece, Early outcome);
  void append(const Early& outcome);
  void append_blanks(std::int64_t count);

  std::vector<Argument> arguments_;
  Cutting cutting_;
  bool has_links_ = false;
  std::size_t whole_bytes_ = 0;  ///< Of the arguments that every piece carries.
  std::int64_t rows_;
  std::int64_t rows_cut_ = 0;
  std::deque<Piece> parts_;  ///< Of pieces that failed.
  std::size_t pieces_out_ = 0;
  std::int64_t rows_done_ = 0;
  MeanTime row_time_;
  double result_bytes_per_row_ = 0;
  bool has_been_split_ = false;

  std::map<std::int64_t, Early> early_;  ///< By first row: pieces that ended before their turn.
  std::int64_t rows_in_order_ = 0;
  /// Failed rows that wait for a good one, whose shape they can take.
  std::int64_t leading_blanks_ = 0;
  MapResults results_;
};

}  // namespace kernelcast::detail
