#include "client/map_plan.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "store/call_description.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

/// A piece is long enough to dwarf its messages, and small enough to stay in a core's cache.
constexpr double piece_s = 0.002;
constexpr std::size_t piece_bytes = std::size_t{256} << 10;
/// Shared memory spares most copies, but takes a dozen messages for each piece. This much fills a
/// huge page.
constexpr std::size_t enlarged_piece_bytes = (2 * wire::mebibyte) + 4096;
constexpr std::int64_t most_piece_rows = std::int64_t{1} << 20;
constexpr std::size_t pieces_out_per_slot = 3;
/// Of pieces that take their time and carry little: enough for the deepest queue that a worker
/// gets, whose results then share messages.
constexpr std::size_t light_pieces_out_per_slot = 10;
constexpr std::size_t light_piece_bytes = piece_bytes / 4;
constexpr std::int64_t parts_per_failure = 8;

std::int64_t divide_up(std::int64_t count, std::int64_t parts) {
  return (count + parts - 1) / parts;
}

/// A single call's result, as a column of one row.
ColumnView unpack_row(ByteReader& reader, const Type& type) {
  const auto [data, extents] = unpack_value(reader, type);
  return {Layout::dense, {data, row_step_bytes(type, extents)}, extents};
}

}  // namespace

MapPlan::MapPlan(std::vector<Argument> arguments, std::int64_t rows,
                 const std::vector<Type>& result_types, Cutting cutting)
    : arguments_(std::move(arguments)), cutting_(cutting), rows_(rows) {
  for (const Argument& argument : arguments_) {
    const auto* column = std::get_if<Column>(&argument);
    if (column == nullptr) {
      has_links_ = true;
    } else if (column->layout() == Layout::whole) {
      whole_bytes_ += column->slice(0, 1).data.size();
    }
  }
  for (const Type& type : result_types) results_.columns.emplace_back(type);
}

std::size_t MapPlan::packed_bytes(Piece piece) const {
  std::size_t size = 0;
  for (const Argument& argument : arguments_) {
    const auto* column = std::get_if<Column>(&argument);
    if (column != nullptr) size += column->slice(piece.first, piece.rows).data.size();
  }
  return size;
}

std::size_t MapPlan::own_bytes(Piece piece) const {
  const double result_bytes = result_bytes_per_row_ * static_cast<double>(piece.rows);
  return std::max(packed_bytes(piece) - whole_bytes_, static_cast<std::size_t>(result_bytes));
}

std::int64_t MapPlan::rows_within(std::size_t size_bytes, std::int64_t most) const {
  const auto counts = std::views::iota(std::int64_t{1}, std::max<std::int64_t>(most, 1));
  return *std::ranges::partition_point(
      counts, [&](std::int64_t rows) { return own_bytes({rows_cut_, rows + 1}) <= size_bytes; });
}

MapPlan::Piece MapPlan::cut(std::int64_t slots, bool one_host) const {
  if (cutting_ == Cutting::one_piece) return {rows_cut_, rows_};
  if (memoizes() || !row_time_.known()) return {rows_cut_, 1};
  // What every piece carries is paid for again with each, so then pieces are worth more.
  const double target_s = std::max(piece_s, 1e-8 * static_cast<double>(whole_bytes_));
  const std::int64_t left = rows_ - rows_cut_;
  const auto rows_in_target =
      static_cast<std::int64_t>(target_s / std::max(1e-12, row_time_.seconds()));
  const auto affordable = std::clamp<std::int64_t>(rows_in_target, 1, left);
  const std::int64_t shares = 4 * slots;

  // Where one row has failed more may, and each is found sooner in a small piece.
  if (one_host && !has_been_split_) {
    const std::int64_t most = std::min({affordable, rows_ / shares, 8 * rows_done_});
    const std::int64_t rows = rows_within(enlarged_piece_bytes, most);
    // Only full ones, since a file that is used again for less loses its huge page.
    if (rows < most && own_bytes({rows_cut_, rows}) >= wire::large_piece_bytes) {
      return {.first = rows_cut_, .rows = rows, .enlarged = true};
    }
  }
  // Later rows may cost far more than those seen, so no piece gets a large share of what is left,
  // unless it is next to nothing.
  const std::int64_t trifle = std::min(rows_ / (64 * shares), rows_in_target / 64);
  const std::int64_t share = std::max(divide_up(left, shares), trifle);
  const std::int64_t most = std::min({affordable, share, 2 * rows_done_, most_piece_rows});
  return {rows_cut_, rows_within(std::max(piece_bytes, whole_bytes_), most)};
}

std::optional<MapPlan::Piece> MapPlan::next(std::uint64_t slots, bool one_host) const {
  slots = std::max<std::uint64_t>(slots, 1);
  // Parts are small, so more of them go out at once, unless each carries much.
  const std::size_t room = pieces_out_per_slot * slots;
  const std::size_t parts_room =
      std::max(room, piece_bytes / std::max<std::size_t>(whole_bytes_, 64));
  if (!parts_.empty())
    return pieces_out_ < parts_room ? std::optional(parts_.front()) : std::nullopt;
  if (rows_cut_ == rows_) return std::nullopt;
  // So do single calls, or else each would cost a round trip.
  const std::size_t calls_room =
      memoizes() ? piece_bytes / std::max<std::size_t>(packed_bytes({rows_cut_, 1}), 1024) : 0;
  const Piece piece = cut(static_cast<std::int64_t>(slots), one_host);
  const bool is_light = row_time_.known() &&
                        row_time_.seconds() * static_cast<double>(piece.rows) >= piece_s / 8 &&
                        whole_bytes_ + own_bytes(piece) <= light_piece_bytes;
  const std::size_t light_room = is_light ? light_pieces_out_per_slot * slots : 0;
  if (pieces_out_ >= std::max({room, calls_room, light_room})) return std::nullopt;
  return piece;
}

std::vector<LinkedArgument> MapPlan::linked(Piece piece) const {
  std::vector<LinkedArgument> linked;
  linked.reserve(arguments_.size());
  for (const Argument& argument : arguments_) {
    if (const auto* types = std::get_if<std::vector<Type>>(&argument)) {
      linked.push_back({Link{*types, static_cast<std::uint32_t>(types->size() - 1)}});
    } else if (memoizes()) {
      linked.push_back({std::get<Column>(argument).row(piece.first)});
    } else {
      linked.push_back({std::get<Column>(argument).slice(piece.first, piece.rows)});
    }
  }
  return linked;
}

void MapPlan::pack(Piece piece, std::span<const Port> inputs, ByteSink& sink) const {
  if (has_links_) return pack_linked(sink, inputs, linked(piece), memoizes() ? 0 : piece.rows);
  const std::size_t origin = sink.size();
  for (const Argument& argument : arguments_) {
    const auto& column = std::get<Column>(argument);
    if (memoizes()) {
      pack_value(sink, origin, column.type(), column.row(piece.first));
    } else {
      pack_column(sink, origin, column.type(), column.slice(piece.first, piece.rows), piece.rows);
    }
  }
}

Buffer MapPlan::describe(Piece piece, std::span<const Port> inputs) const {
  return store::describe_call(inputs, linked(piece));
}

std::vector<ValueView> MapPlan::arguments_of(std::int64_t row) const {
  std::vector<ValueView> values;
  values.reserve(arguments_.size());
  for (const Argument& column : arguments_) values.push_back(std::get<Column>(column).row(row));
  return values;
}

void MapPlan::on_sent(Piece piece) {
  ++pieces_out_;
  if (parts_.empty()) {
    rows_cut_ += piece.rows;
  } else {
    parts_.pop_front();
  }
}

void MapPlan::on_value(Piece piece, Bytes payload, float run_s) {
  --pieces_out_;
  row_time_.add(run_s, piece.rows);
  result_bytes_per_row_ = static_cast<double>(payload.size()) / static_cast<double>(piece.rows);
  settle(piece, {piece.rows, std::move(payload)});
}

void MapPlan::on_failure(Piece piece, Failure failure, float run_s) {
  --pieces_out_;
  if (piece.rows == 1) {
    row_time_.add(run_s);
    results_.failures.emplace(piece.first, std::move(failure));
    return settle(piece, {1, std::nullopt});
  }
  // So that it takes no more rounds than any other piece.
  if (piece.enlarged) {
    return split(piece, divide_up(piece.rows, parts_per_failure * parts_per_failure));
  }
  // Each round of parts would be stopped and waited for again, so then there is only one.
  const bool singly = failure.kind == FailureKind::timeout && whole_bytes_ <= piece_bytes / 64;
  split(piece, singly ? 1 : divide_up(piece.rows, parts_per_failure));
}

void MapPlan::on_suspect(Piece piece) {
  --pieces_out_;
  if (++piece.losses + 1 >= wire::max_worker_losses) return split(piece, 1);
  // After one more loss, each row of a part takes a whole worker. So there are as many parts as
  // each has rows, unless each carries much.
  const bool is_light = whole_bytes_ <= piece_bytes / 64;
  split(piece, is_light ? static_cast<std::int64_t>(std::sqrt(piece.rows))
                        : divide_up(piece.rows, parts_per_failure));
}

void MapPlan::on_lost(Piece piece) {
  --pieces_out_;
  parts_.push_back(piece);
}

void MapPlan::split(Piece piece, std::int64_t part_rows) {
  has_been_split_ = true;
  for (std::int64_t offset = 0; offset < piece.rows; offset += part_rows) {
    parts_.push_back(
        {piece.first + offset, std::min(part_rows, piece.rows - offset), piece.losses});
  }
}

void MapPlan::settle(Piece piece, Early outcome) {
  early_.emplace(piece.first, std::move(outcome));
  while (!early_.empty() && early_.begin()->first == rows_in_order_) {
    auto next = early_.extract(early_.begin());
    append(next.mapped());
    rows_in_order_ += next.mapped().rows;
  }
  rows_done_ += piece.rows;
  if (!finished()) return;
  append_blanks(std::exchange(leading_blanks_, 0));
  arguments_.clear();
}

void MapPlan::append(const Early& outcome) {
  const bool first_good = rows_in_order_ == leading_blanks_;
  if (!outcome.payload) {
    if (first_good) return void(++leading_blanks_);
    return append_blanks(1);
  }
  ByteReader reader(outcome.payload->span());
  for (Column& column : results_.columns) {
    const ColumnView rows = memoizes() ? unpack_row(reader, column.type())
                                       : unpack_column(reader, column.type(), outcome.rows);
    if (rows.layout == Layout::whole) throw FormatError("a map's result is not a column of rows");
    if (first_good && column.type().rank == 0) {
      column.reserve_bytes(static_cast<std::size_t>(rows_) * column.type().element.size_bytes);
    }
    if (first_good) column.append_blank(leading_blanks_, rows.extents);
    column.append(rows, outcome.rows);
  }
  leading_blanks_ = 0;
}

void MapPlan::append_blanks(std::int64_t count) {
  for (Column& column : results_.columns) column.append_blank(count);
}

}  // namespace kernelcast::detail
