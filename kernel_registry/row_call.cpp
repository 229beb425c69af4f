#include "kernel_registry/row_call.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include "kernel_registry/result_budget.hpp"

namespace kernelcast {
namespace {

using Output = CallFrame::Output;

/// The next rows of one input.
struct Cursor {
  const Type* type;
  Layout layout;
  ValueView row;
  Buffer copies;  ///< Of a whole value of rank 0, which the kernel reads as an array.

  [[nodiscard]] bool is_repeated() const { return layout == Layout::whole && type->rank == 0; }
  [[nodiscard]] std::size_t step_bytes() const {
    return layout == Layout::whole ? 0 : row_step_bytes(*type, row.extents);
  }
};

/// The leading results that have one shape for all rows are written in place in the sink. The rest
/// are gathered in columns, and packed after them once their sizes are known.
class RowCall final : CallFrame::Receiver {
 public:
  RowCall(CallFrame& frame, std::span<const ColumnView> columns, std::size_t max_result_bytes,
          ByteSink& sink)
      : frame_(frame),
        sink_(sink),
        origin_(sink.size()),
        max_result_bytes_(max_result_bytes),
        budget_(max_result_bytes) {
    for (std::size_t input = 0; input < columns.size(); ++input) {
      const auto& [layout, data, extents] = columns[input];
      cursors_.push_back({&frame.inputs()[input].type, layout, {data.data(), extents}});
      one_shape_ = one_shape_ && layout != Layout::list &&
                   (layout == Layout::whole || !frame.dimensions().reads_value_of(input));
    }
    for (const Output& output : frame.results()) gathered_.emplace_back(output.port.type);
  }

  void run(std::int64_t rows) {
    shape_next_row();
    if (one_shape_) reserve_in_sink(rows);
    const std::int64_t block_rows = one_shape_ ? std::min(rows, rows_in_block()) : 1;
    for (Cursor& cursor : cursors_) {
      if (!cursor.is_repeated()) continue;
      const ByteSpan value{cursor.row.data, cursor.type->element.size_bytes};
      cursor.row.data = repeat_into(cursor.copies, value, block_rows);
    }
    std::optional<CallFrame::RunTimer> timer;
    if (one_shape_ && only_returns_in_place()) timer.emplace(frame_);
    for (std::int64_t first = 0; first < rows;) {
      if (first > 0 && !one_shape_) shape_next_row();
      if (first == 0 || !one_shape_) frame_.fill_dimensions(block_rows);
      const std::int64_t count = std::min(block_rows, rows - first);
      run_block(first, count);
      first += count;
    }
    timer.reset();
    pack_gathered(rows);
  }

 private:
  void shape_next_row() {
    next_row_.clear();
    for (const Cursor& cursor : cursors_) next_row_.push_back(cursor.row);
    frame_.shape(next_row_);
    ResultBudget capacity(max_result_bytes_);
    for (const Output& output : frame_.results()) capacity.spend(output.size_bytes);
  }

  void reserve_in_sink(std::int64_t rows) {
    const auto results = frame_.results();
    for (const Output& output : results) {
      if (output.fixed) budget_.spend(output.size_bytes, static_cast<std::size_t>(rows));
    }
    for (const Output& output : results) {
      if (!output.fixed) break;
      offsets_.push_back(
          reserve_dense_column(sink_, origin_, output.port.type, output.extents, rows));
    }
  }

  /// If so, there is nothing to do between one block and the next.
  [[nodiscard]] bool only_returns_in_place() const {
    return std::ranges::all_of(frame_.outputs(), [](const Output& output) {
      return output.start == Output::Start::unset && output.padding.empty();
    });
  }

  [[nodiscard]] std::int64_t rows_in_block() const {
    std::size_t copied_bytes = 0;
    for (const Cursor& cursor : cursors_) {
      if (cursor.is_repeated()) copied_bytes += cursor.type->element.size_bytes;
    }
    return frame_.rows_in_block(copied_bytes, offsets_.size());
  }

  [[nodiscard]] std::byte* place_in_sink(std::size_t result, std::int64_t row) {
    const std::size_t size = frame_.results()[result].size_bytes;
    return sink_.data() + offsets_[result] + (static_cast<std::size_t>(row) * size);
  }

  void run_block(std::int64_t first, std::int64_t count) {
    for (std::size_t input = 0; input < cursors_.size(); ++input) {
      Cursor& cursor = cursors_[input];
      const std::size_t step = cursor.step_bytes();
      frame_.set_input(input, cursor.row, step);
      if (cursor.layout != Layout::whole) cursor.row.data += step * static_cast<std::size_t>(count);
      if (cursor.layout == Layout::list) cursor.row.extents += cursor.type->rank;
    }
    for (std::size_t index = 0; index < frame_.outputs().size(); ++index) {
      Output& output = frame_.outputs()[index];
      if (index < offsets_.size()) {
        frame_.place(output, place_in_sink(index, first), count);
      } else if (output.start != Output::Start::emitted) {
        frame_.place_in_scratch(output, count);
      }
    }
    frame_.enter(count, *this);
    for (std::size_t result = 0; result < gathered_.size(); ++result) collect(result, first, count);
  }

  void collect(std::size_t result, std::int64_t first, std::int64_t count) {
    const Output& output = frame_.results()[result];
    const std::size_t size = output.size_bytes * static_cast<std::size_t>(count);
    if (result < offsets_.size()) {
      output.padding.clear(place_in_sink(result, first), size);
    } else if (output.fixed && one_shape_) {
      const ValueView rows = frame_.result_of(output, 0);
      gathered_[result].append({Layout::dense, {rows.data, size}, rows.extents}, count);
    } else if (output.start != Output::Start::emitted) {
      for (std::int64_t row = 0; row < count; ++row) receive(result, frame_.result_of(output, row));
    }
  }

  void receive(std::size_t result, ValueView value) override {
    Column& column = gathered_[result];
    const std::size_t shape_bytes =
        column.layout() == Layout::list ? column.type().rank * sizeof(std::int64_t) : 0;
    budget_.spend(row_step_bytes(column.type(), value.extents) + shape_bytes);
    column.append(value);
  }

  void pack_gathered(std::int64_t rows) {
    for (std::size_t result = offsets_.size(); result < gathered_.size(); ++result) {
      const Output& output = frame_.results()[result];
      const ColumnView column = gathered_[result].slice(0, rows);
      pack_column(sink_, origin_, output.port.type, column, rows);
      output.padding.clear(sink_.data() + sink_.size() - column.data.size(), column.data.size());
    }
    budget_.check_total(sink_.size() - origin_);
  }

  CallFrame& frame_;
  ByteSink& sink_;
  std::size_t origin_;
  std::size_t max_result_bytes_;
  ResultBudget budget_;
  bool one_shape_ = true;
  std::vector<Cursor> cursors_;
  std::vector<ValueView> next_row_;
  std::vector<std::size_t> offsets_;  ///< In the sink, of the results that are written in place.
  std::vector<Column> gathered_;      ///< By result; empty for those written in place.
};

}  // namespace

void call_over_rows(CallFrame& frame, std::span<const ColumnView> columns, std::int64_t rows,
                    std::size_t max_result_bytes, ByteSink& sink) {
  RowCall(frame, columns, max_result_bytes, sink).run(rows);
}

}  // namespace kernelcast
