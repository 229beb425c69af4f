#include "kernel_registry/caller.hpp"

#include <array>
#include <new>
#include <vector>

#include <fmt/core.h>

#include "kernel_registry/broadcast_call.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "kernel_registry/call_frame.hpp"
#include "kernel_registry/loader.hpp"
#include "kernel_registry/result_budget.hpp"
#include "kernel_registry/row_call.hpp"
#include "support/bulk_copy.hpp"

namespace kernelcast {
namespace {

using Output = CallFrame::Output;

/// One call, whose results go straight into the sink as far as their places are known.
///
/// Those are the leading results of fixed size. A kernel that emits gets no place in the sink at
/// all, since emitting may move the sink under it.
class SingleCall final : CallFrame::Receiver {
 public:
  /// `offsets` has an entry for each result. `handed` may be null.
  SingleCall(CallFrame& frame, std::span<std::size_t> offsets, std::size_t max_result_bytes,
             ByteSink& sink, std::vector<HandedArray>* handed)
      : frame_(frame),
        results_(frame.results()),
        offsets_(offsets),
        sink_(sink),
        handed_(handed),
        origin_(sink.size()),
        budget_(max_result_bytes) {}

  void run(std::span<const ValueView> inputs) {
    frame_.shape(inputs);
    frame_.fill_dimensions(1);
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      frame_.set_input(input, inputs[input], 0);
    }
    for (const Output& output : results_) budget_.spend(output.size_bytes);

    while (!frame_.emits() && reserved_ < results_.size() && results_[reserved_].fixed) {
      reserve_next(results_[reserved_].extents);
    }
    const std::size_t in_place = reserved_;
    const auto outputs = frame_.outputs();
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (index < in_place) {
        frame_.place(outputs[index], sink_.data() + offsets_[index], 1);
      } else if (outputs[index].start != Output::Start::emitted) {
        frame_.place_in_scratch(outputs[index], 1);
      }
    }

    frame_.enter(1, *this);

    for (std::size_t result = 0; result < results_.size(); ++result) {
      const Output& output = results_[result];
      if (result < in_place) {
        clear_padding(result, output.size_bytes);
      } else if (output.start != Output::Start::emitted) {
        store(result, frame_.result_of(output, 0));
      }
    }
    if (handed_ != nullptr) clear_handed_padding();
    budget_.check_total(sink_.size() - origin_);
  }

 private:
  void reserve_next(const std::int64_t* extents) {
    offsets_[reserved_] = reserve_value(sink_, origin_, results_[reserved_].port.type, extents);
    ++reserved_;
  }

  void clear_padding(std::size_t result, std::size_t size_bytes) {
    const Padding& padding = results_[result].padding;
    if (!padding.empty()) padding.clear(sink_.data() + offsets_[result], size_bytes);
  }

  void store(std::size_t result, ValueView value) {
    if (result == reserved_) reserve_next(value.extents);
    const std::size_t size = size_bytes_of(results_[result].port.type, value.extents);
    copy_bulk(sink_.data() + offsets_[result], {value.data, size});
    clear_padding(result, size);
  }

  void receive(std::size_t result, ValueView value) override {
    if (result < reserved_) throw KernelError("returned more arrays than its signature has");
    budget_.spend(size_bytes_of(results_[result].port.type, value.extents));
    // What comes before is of rank 0, and may not have its value yet.
    while (reserved_ < result) reserve_next(nullptr);
    if (taken_) return hand_over(result, value);
    store(result, value);
  }

  bool take(void* block) noexcept override {
    if (handed_ == nullptr || taken_) return false;
    taken_.reset(block);
    return true;
  }

  void hand_over(std::size_t result, ValueView value) {
    static constexpr std::array<std::int64_t, max_rank> no_extents{};
    reserve_next(no_extents.data());
    handed_->push_back({result,
                        {value.extents, value.extents + results_[result].port.type.rank},
                        const_cast<std::byte*>(value.data),
                        std::move(taken_)});
  }

  /// Waits for the kernel's end, since a later result may be another view of the same bytes.
  void clear_handed_padding() {
    for (const HandedArray& array : *handed_) {
      const Output& output = results_[array.result];
      output.padding.clear(array.data, size_bytes_of(output.port.type, array.extents.data()));
    }
  }

  CallFrame& frame_;
  std::span<Output> results_;
  std::span<std::size_t> offsets_;
  ByteSink& sink_;
  std::vector<HandedArray>* handed_;
  KernelBlock taken_;  ///< Holds the array that is received next.
  std::size_t origin_;
  ResultBudget budget_;
  std::size_t reserved_ = 0;  ///< How many results have their place in the sink.
};

void expect_end(const ByteReader& reader) {
  if (!reader.done()) throw FormatError(fmt::format("{} bytes are left over", reader.remaining()));
}

}  // namespace

struct Caller::State {
  State(const LoadedKernel& loaded, std::size_t limit_bytes)
      : kernel(&loaded),
        frame(loaded.signature(), loaded.entry()),
        result_ports(results_of(loaded.signature())),
        max_result_bytes(limit_bytes),
        values(frame.inputs().size()),
        columns(frame.inputs().size()),
        offsets(frame.results().size()) {}

  /// Runs `work`, and turns what it throws into a failure that leaves the sink as it was.
  template <class Work>
  CallOutcome attempt(ByteSink& results, Work work) {
    if (!kernel->is_set_up()) {
      if (auto failure = kernel->set_up()) return {std::move(failure)};
    }
    const std::size_t origin = results.size();
    CallOutcome outcome;
    try {
      work();
    } catch (const FormatError& error) {
      outcome.failure = {FailureKind::argument,
                         fmt::format("the arguments don't follow the signature: {}", error.what())};
    } catch (const std::bad_alloc&) {
      outcome.failure = {FailureKind::limit, "there isn't enough memory for the results"};
    } catch (const std::exception& error) {
      // Whatever has no kind of its own comes from a sink that can't grow.
      outcome.failure = failure_of(error, FailureKind::limit);
    }
    if (outcome.failure) results.truncate(origin);
    frame.release_scratch();
    outcome.run_ns = frame.take_run_ns();
    return outcome;
  }

  void call(std::span<const ValueView> inputs, ByteSink& results,
            std::vector<HandedArray>* handed = nullptr) {
    SingleCall(frame, offsets, max_result_bytes, results, handed).run(inputs);
  }

  void broadcast(std::span<const ValueView> inputs, std::span<const std::uint8_t> leading,
                 ByteSink& results) {
    const auto shape = broadcast_shape(frame.inputs(), result_ports, inputs, leading);
    if (shape.empty()) return call(inputs, results);
    call_over_shape(frame, inputs, leading, shape, max_result_bytes, results);
  }

  const LoadedKernel* kernel;
  CallFrame frame;
  std::vector<Port> result_ports;
  std::size_t max_result_bytes;
  std::vector<ValueView> values;
  std::vector<ColumnView> columns;
  std::vector<std::size_t> offsets;
};

Caller::Caller(const LoadedKernel& kernel, std::size_t max_result_bytes)
    : state_(std::make_unique<State>(kernel, max_result_bytes)) {}

Caller::Caller(Caller&& other) noexcept = default;
Caller& Caller::operator=(Caller&& other) noexcept = default;
Caller::~Caller() = default;

CallOutcome Caller::call(ByteSpan arguments, ByteSink& results) {
  State& state = *state_;
  return state.attempt(results, [&] {
    ByteReader reader(arguments);
    auto value = state.values.begin();
    for (const Port& input : state.frame.inputs()) *value++ = unpack_value(reader, input.type);
    expect_end(reader);
    state.call(state.values, results);
  });
}

CallOutcome Caller::call_unpacked(std::span<const ValueView> arguments, ByteSink& results,
                                  std::vector<HandedArray>* handed) {
  CallOutcome outcome = state_->attempt(results, [&] { state_->call(arguments, results, handed); });
  if (outcome.failure && handed != nullptr) handed->clear();
  return outcome;
}

CallOutcome Caller::call_broadcast(std::span<const ValueView> arguments,
                                   std::span<const std::uint8_t> leading, ByteSink& results) {
  return state_->attempt(results, [&] { state_->broadcast(arguments, leading, results); });
}

CallOutcome Caller::call_broadcast(ByteSpan arguments, ByteSink& results) {
  State& state = *state_;
  return state.attempt(results, [&] {
    ByteReader reader(arguments);
    const auto leading = unpack_broadcast(reader, state.frame.inputs(), state.values);
    expect_end(reader);
    state.broadcast(state.values, leading, results);
  });
}

CallOutcome Caller::call_rows(ByteSpan arguments, std::int64_t rows, ByteSink& results) {
  State& state = *state_;
  return state.attempt(results, [&] {
    if (rows < 1) throw FormatError(fmt::format("there are {} rows", rows));
    ByteReader reader(arguments);
    auto column = state.columns.begin();
    for (const Port& input : state.frame.inputs()) {
      *column++ = unpack_column(reader, input.type, rows);
    }
    expect_end(reader);
    call_over_rows(state.frame, state.columns, rows, state.max_result_bytes, results);
  });
}

CallOutcome Caller::call_columns(std::span<const ColumnView> columns, std::int64_t rows,
                                 ByteSink& results) {
  State& state = *state_;
  return state.attempt(results, [&] {
    call_over_rows(state.frame, columns, rows, state.max_result_bytes, results);
  });
}

}  // namespace kernelcast
