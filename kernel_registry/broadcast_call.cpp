#include "kernel_registry/broadcast_call.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernel_registry/broadcast_walk.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/result_budget.hpp"

namespace kernelcast {
namespace {

using Output = CallFrame::Output;

std::int64_t count_positions(std::span<const std::int64_t> shape) {
  if (std::ranges::find(shape, 0) != shape.end()) return 0;
  const auto count = checked_size_bytes(
      Type::of(Kind::uint8, static_cast<std::uint32_t>(shape.size())), shape.data());
  if (count) return static_cast<std::int64_t>(*count);
  throw LimitError(fmt::format("the arguments broadcast to [{}], which is too many calls",
                               fmt::join(shape, ",")));
}

bool all_rows_are_equal(const BroadcastWalk::Input& input) {
  const auto rows = static_cast<std::size_t>(count_positions(input.leading));
  return rows < 2 ||
         std::memcmp(input.data, input.data + input.row_bytes, (rows - 1) * input.row_bytes) == 0;
}

/// The leading results whose shape is known before the kernel runs are written in place in the
/// sink. The rest are gathered, and packed after them.
class BroadcastCall final : CallFrame::Receiver {
 public:
  BroadcastCall(CallFrame& frame, std::span<const ValueView> arguments,
                std::span<const std::uint8_t> leading, std::span<const std::int64_t> shape,
                std::size_t max_result_bytes, ByteSink& sink)
      : frame_(frame),
        shape_(shape),
        positions_(count_positions(shape)),
        sink_(sink),
        origin_(sink.size()),
        max_result_bytes_(max_result_bytes),
        budget_(max_result_bytes),
        gathered_(frame.results().size()) {
    for (std::size_t input = 0; input < arguments.size(); ++input) {
      const Type& type = frame.inputs()[input].type;
      const auto [data, extents] = arguments[input];
      row_.push_back({data, extents + leading[input]});
      inputs_.push_back({data,
                         {extents, leading[input]},
                         size_bytes_of(type, row_.back().extents),
                         type.rank == 0});
      one_shape_ = one_shape_ && (!frame.dimensions().reads_value_of(input) ||
                                  all_rows_are_equal(inputs_.back()));
    }
  }

  void run() {
    if (positions_ == 0) {
      pack_empty();
    } else {
      run_blocks();
      pack_gathered();
    }
    budget_.check_total(sink_.size() - origin_);
  }

 private:
  struct Gathered {
    std::vector<std::int64_t> extents;  ///< Of the first position, which all others must have.
    std::size_t row_bytes = 0;
    std::int64_t rows = 0;
    Buffer data;
  };

  void run_blocks() {
    shape_row();
    if (one_shape_) reserve_in_sink();
    BroadcastWalk walk(shape_, inputs_, one_shape_ ? rows_in_block() : 1);
    // Only an input's extents decide a dimension parameter, and those are the same everywhere.
    frame_.fill_dimensions(walk.rows());
    const CallFrame::RunTimer timer(frame_);
    std::int64_t first = 0;
    do {
      for (std::size_t input = 0; input < row_.size(); ++input) {
        const BroadcastWalk::Rows rows = walk.rows_of(input);
        row_[input].data = rows.first;
        frame_.set_input(input, row_[input], rows.step_bytes);
      }
      if (!one_shape_) shape_row();
      run_block(first, walk.rows());
      first += walk.rows();
    } while (walk.advance());
  }

  void shape_row() {
    frame_.shape(row_);
    ResultBudget capacity(max_result_bytes_);
    for (const Output& output : frame_.results()) capacity.spend(output.size_bytes);
  }

  std::size_t reserve(const Type& type, const std::int64_t* own_extents) {
    std::vector<std::int64_t> extents(shape_.begin(), shape_.end());
    extents.insert(extents.end(), own_extents, own_extents + type.rank);
    return reserve_value(sink_, origin_, with_leading_axes(type, shape_.size()), extents.data());
  }

  void reserve_in_sink() {
    const auto results = frame_.results();
    const std::span in_place(results.begin(), std::ranges::find(results, false, &Output::fixed));
    for (const Output& output : in_place) {
      budget_.spend(output.size_bytes, static_cast<std::size_t>(positions_));
    }
    for (const Output& output : in_place) {
      offsets_.push_back(reserve(output.port.type, output.extents));
    }
  }

  [[nodiscard]] std::int64_t rows_in_block() const {
    std::size_t copied_bytes = 0;
    for (const auto& input : inputs_) {
      if (count_positions(input.leading) == positions_) continue;
      // Larger rows are never copied, but must still keep a block from being endless.
      copied_bytes += std::clamp<std::size_t>(input.row_bytes, 1, 2 * sizeof(double));
    }
    return frame_.rows_in_block(copied_bytes, offsets_.size());
  }

  [[nodiscard]] std::byte* place_in_sink(std::size_t result, std::int64_t position) {
    const std::size_t size = frame_.results()[result].size_bytes;
    return sink_.data() + offsets_[result] + (static_cast<std::size_t>(position) * size);
  }

  void run_block(std::int64_t first, std::int64_t count) {
    const auto outputs = frame_.outputs();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (index < offsets_.size()) {
        frame_.place(outputs[index], place_in_sink(index, first), count);
      } else if (outputs[index].start != Output::Start::emitted) {
        frame_.place_in_scratch(outputs[index], count);
      }
    }
    frame_.enter(count, *this);
    for (std::size_t result = 0; result < gathered_.size(); ++result) {
      const Output& output = outputs[result];
      if (result < offsets_.size()) {
        if (output.padding.empty()) continue;
        output.padding.clear(place_in_sink(result, first),
                             output.size_bytes * static_cast<std::size_t>(count));
      } else if (output.fixed) {
        gather(result, frame_.result_of(output, 0), count);
      } else if (output.start != Output::Start::emitted) {
        for (std::int64_t row = 0; row < count; ++row) {
          gather(result, frame_.result_of(output, row), 1);
        }
      }
    }
  }

  void receive(std::size_t result, ValueView value) override { gather(result, value, 1); }

  void gather(std::size_t result, ValueView first, std::int64_t count) {
    Gathered& gathered = gathered_[result];
    const Port& port = frame_.results()[result].port;
    const std::span extents(first.extents, port.type.rank);
    if (gathered.rows == 0) {
      gathered.extents.assign(extents.begin(), extents.end());
      gathered.row_bytes = size_bytes_of(port.type, first.extents);
      budget_.spend(gathered.row_bytes, static_cast<std::size_t>(positions_));
    } else if (!std::ranges::equal(extents, gathered.extents)) {
      // A loaded kernel has no labels, so the result goes by its place.
      const auto name = gathered_.size() == 1 ? "the result" : fmt::format("result [{}]", result);
      throw ArgumentError(fmt::format(
          "{} is {} at position {} and {} at {}, but a call that broadcasts needs one shape for "
          "all; use map for results that differ in shape",
          name, describe(port.type.element, gathered.extents), describe_position(0),
          describe(port.type.element, extents), describe_position(gathered.rows)));
    }
    gathered.data.append({first.data, gathered.row_bytes * static_cast<std::size_t>(count)});
    gathered.rows += count;
  }

  [[nodiscard]] std::string describe_position(std::int64_t position) const {
    std::vector<std::int64_t> indices(shape_.size());
    for (std::size_t axis = shape_.size(); axis-- > 0; position /= shape_[axis]) {
      indices[axis] = position % shape_[axis];
    }
    return fmt::format("[{}]", fmt::join(indices, ","));
  }

  void pack_gathered() {
    for (std::size_t result = offsets_.size(); result < gathered_.size(); ++result) {
      const Output& output = frame_.results()[result];
      const Gathered gathered = std::move(gathered_[result]);
      const std::size_t offset = reserve(output.port.type, gathered.extents.data());
      std::ranges::copy(gathered.data.span(), sink_.data() + offset);
      output.padding.clear(sink_.data() + offset, gathered.data.size());
    }
  }

  /// False if that takes an integer that isn't there, and 0 won't do in its place.
  bool shape_without_rows() {
    static constexpr std::int64_t zero = 0;
    bool guessed = false;
    for (std::size_t input = 0; input < row_.size(); ++input) {
      if (!frame_.dimensions().reads_value_of(input)) continue;
      if (count_positions(inputs_[input].leading) != 0) continue;
      row_[input].data = reinterpret_cast<const std::byte*>(&zero);
      guessed = true;
    }
    try {
      frame_.shape(row_);
      return true;
    } catch (const ArgumentError&) {
      if (!guessed) throw;
      return false;
    }
  }

  /// The kernel doesn't run, so an extent that only it could tell is 0.
  void pack_empty() {
    const bool shaped = shape_without_rows();
    for (const Output& output : frame_.results()) {
      std::vector<std::int64_t> extents(output.port.type.rank);
      if (output.start == Output::Start::copied) {
        std::copy_n(row_[output.input].extents, extents.size(), extents.begin());
      } else if (shaped && output.start == Output::Start::zeroed) {
        std::copy_n(output.extents, extents.size(), extents.begin());
      }
      if (output.trim_slot) extents.front() = 0;
      reserve(output.port.type, extents.data());
    }
  }

  CallFrame& frame_;
  std::span<const std::int64_t> shape_;
  std::int64_t positions_;
  ByteSink& sink_;
  std::size_t origin_;
  std::size_t max_result_bytes_;
  ResultBudget budget_;
  bool one_shape_ = true;  ///< Otherwise an integer that decides an extent varies.
  std::vector<BroadcastWalk::Input> inputs_;
  std::vector<ValueView> row_;        ///< The present block's first, with the inputs' own extents.
  std::vector<std::size_t> offsets_;  ///< In the sink, of the results that are written in place.
  std::vector<Gathered> gathered_;    ///< By result; empty for those written in place.
};

}  // namespace

void call_over_shape(CallFrame& frame, std::span<const ValueView> arguments,
                     std::span<const std::uint8_t> leading, std::span<const std::int64_t> shape,
                     std::size_t max_result_bytes, ByteSink& sink) {
  BroadcastCall(frame, arguments, leading, shape, max_result_bytes, sink).run();
}

}  // namespace kernelcast
