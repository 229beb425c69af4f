// The slots that a kernel's entry is given, and the step into its code. It knows nothing of
// packing.
#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/dimensions.hpp"
#include "kernel_registry/padding.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// Fills `buffer` with `count` copies of `value`, and returns the first.
std::byte* repeat_into(Buffer& buffer, ByteSpan value, std::int64_t count);

/// A call goes: `shape`; then for each block of rows of that shape, `set_input` for each input,
/// `place` for each output that isn't emitted, `enter`, and `result_of`.
class CallFrame {
 public:
  /// A slot that the kernel gives a value.
  struct Output {
    enum class Start : std::uint8_t {
      unset,    ///< A returned value of rank 0.
      zeroed,   ///< An `out` parameter.
      copied,   ///< An `inout` parameter.
      emitted,  ///< A returned array or string, which has no place.
    };

    Port port;
    Start start;
    Padding padding;
    std::size_t input = 0;  ///< What it is copied from.
    std::optional<std::uint32_t> trim_slot;
    /// Whether its extents as a result are known before the kernel runs.
    bool fixed = false;

    /// Of one row, before any trimming, from `shape`.
    const std::int64_t* extents = nullptr;
    std::size_t size_bytes = 0;
    Buffer scratch;
  };

  /// Takes each returned array or string, which is valid only meanwhile. It may throw.
  class Receiver {
   public:
    virtual void receive(std::size_t result, ValueView value) = 0;
    /// As abi::Call::offer.
    virtual bool take(void* /*block*/) noexcept { return false; }

   protected:
    ~Receiver() = default;
  };

  /// Counts its life as the kernel's run time. `enter` has one of its own; one around many calls of
  /// `enter` spares each its two readings of the clock.
  class RunTimer {
   public:
    explicit RunTimer(CallFrame& frame);
    RunTimer(const RunTimer&) = delete;
    RunTimer& operator=(const RunTimer&) = delete;
    ~RunTimer();

   private:
    CallFrame& frame_;
  };

  /// `signature` outlives this.
  CallFrame(const Signature& signature, abi::Entry entry);

  [[nodiscard]] std::span<const Port> inputs() const { return inputs_; }
  /// The results in their order, then the lengths that trim them.
  [[nodiscard]] std::span<Output> outputs() { return outputs_; }
  [[nodiscard]] std::span<Output> results() { return outputs().first(result_count_); }
  [[nodiscard]] const Dimensions& dimensions() const { return dimensions_; }
  [[nodiscard]] bool emits() const { return !emitted_.empty(); }

  /// Sizes the outputs for one row's inputs, whose extents stay where they are until the results
  /// are taken. Throws an ArgumentError, or a LimitError for an output that can't exist.
  void shape(std::span<const ValueView> inputs);

  /// The most rows of this shape that a block should have, if `copied_bytes` of each row's inputs
  /// are copied for it, and the first `in_place` outputs stay where the kernel writes them.
  [[nodiscard]] std::int64_t rows_in_block(std::size_t copied_bytes, std::size_t in_place) const;

  /// Gives the dimension parameters their values, for blocks of up to `rows` rows.
  void fill_dimensions(std::int64_t rows);

  /// The block's first row, and the distance to the next. See abi::Slot for rank 0.
  void set_input(std::size_t input, ValueView first, std::size_t step_bytes) {
    slots_[inputs_[input].slot] = {const_cast<std::byte*>(first.data),
                                   static_cast<std::int64_t>(step_bytes), first.extents};
  }

  /// Has the kernel write `rows` rows of `output` at `data`, and gives them their first value. The
  /// output isn't a string, which needs more room than its size.
  void place(Output& output, std::byte* data, std::int64_t rows);
  /// Likewise in the output's own scratch memory, for any type.
  void place_in_scratch(Output& output, std::int64_t rows);

  /// Runs the kernel. Throws a KernelError, or what `receiver` threw.
  void enter(std::int64_t rows, Receiver& receiver);

  /// One row of a result that isn't emitted, trimmed, and valid until the next of these calls.
  /// Throws a KernelError if the kernel gave an impossible length.
  ValueView result_of(const Output& output, std::int64_t row);

  /// The kernel's run time since this was last called.
  std::int64_t take_run_ns() { return std::exchange(run_ns_, 0); }

  /// Gives back scratch memory that is too large to be worth keeping.
  void release_scratch();

 private:
  struct DimensionParameter {
    std::uint32_t slot;
    Buffer copies;
  };

  static void emit(abi::Call* call, std::uint32_t slot, const void* data,
                   const std::int64_t* extents);
  static bool offer(abi::Call* call, void* block);
  void pass_on(std::size_t result, ValueView value);
  void add_output(Port port);
  [[nodiscard]] std::int64_t trimmed_length(const Output& output, std::int64_t row) const;

  const Signature* signature_;
  abi::Entry entry_;
  Dimensions dimensions_;
  std::vector<Port> inputs_;
  std::vector<DimensionParameter> dimension_parameters_;
  std::vector<Output> outputs_;
  std::size_t result_count_ = 0;
  std::vector<std::size_t> emitted_;  ///< The results that are.
  std::vector<abi::Slot> slots_;
  std::vector<std::int64_t> trimmed_extents_;
  std::int64_t run_ns_ = 0;
  int timers_ = 0;

  // While the kernel runs.
  Receiver* receiver_ = nullptr;
  std::size_t emit_count_ = 0;
  std::exception_ptr emit_error_;
};

}  // namespace kernelcast
