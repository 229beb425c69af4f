#include "kernel_registry/call_frame.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>

#include <fmt/core.h>

#include "kernel_registry/thrown.hpp"
#include "support/raised.hpp"

namespace kernelcast {
namespace {

using Start = CallFrame::Output::Start;

constexpr std::size_t max_kept_scratch_bytes = std::size_t{16} << 20;

/// What is written for a block before the kernel runs should still be in the nearest cache then.
constexpr std::size_t block_bytes = std::size_t{16} << 10;
/// Blocks are a multiple of this where they can be, so that a vector loop has no remainder.
constexpr std::size_t vector_rows = 64;

/// A smaller result is copied in less time than it takes to keep that out of the run time.
constexpr std::size_t timed_copy_bytes = std::size_t{16} << 10;

std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// A string has room for a NUL beyond its capacity, so that a kernel may fill it and still end it.
std::size_t step_bytes_of(const CallFrame::Output& output) {
  return output.size_bytes + (output.port.type.is_string() ? 1 : 0);
}

/// The bytes that `value` has as an integer of `size_bytes`, which it fits.
ByteSpan low_bytes_of(const std::int64_t& value, std::size_t size_bytes) {
  const ByteSpan bytes = std::as_bytes(std::span(&value, 1));
  return std::endian::native == std::endian::little ? bytes.first(size_bytes)
                                                    : bytes.last(size_bytes);
}

/// Empties `buffer` and makes room. Never null, since kernels pass even empty arrays to memcpy.
std::byte* renew(Buffer& buffer, std::size_t size_bytes) {
  buffer.clear();
  return buffer.extend(std::max<std::size_t>(size_bytes, 1));
}

/// Stores the first copies, for which calls of memcpy would be too short. Returns their bytes.
template <class Word>
std::size_t start_repeating(std::byte* first, ByteSpan value, std::int64_t count) {
  const std::size_t words = std::min<std::size_t>(count, 1024 / sizeof(Word));
  std::fill_n(reinterpret_cast<Word*>(first), words, ByteReader(value).get<Word>());
  return words * sizeof(Word);
}

}  // namespace

std::byte* repeat_into(Buffer& buffer, ByteSpan value, std::int64_t count) {
  const std::size_t total = value.size() * static_cast<std::size_t>(count);
  std::byte* const first = renew(buffer, total);
  std::size_t done = value.size();
  if (value.size() == 4) {
    done = start_repeating<std::uint32_t>(first, value, count);
  } else if (value.size() == 8) {
    done = start_repeating<std::uint64_t>(first, value, count);
  } else {
    std::memcpy(first, value.data(), value.size());
  }
  for (; done < total; done *= 2) {
    std::memcpy(first + done, first, std::min(done, total - done));
  }
  return first;
}

CallFrame::RunTimer::RunTimer(CallFrame& frame) : frame_(frame) {
  if (frame_.timers_++ == 0) frame_.run_ns_ -= now_ns();
}

CallFrame::RunTimer::~RunTimer() {
  if (--frame_.timers_ == 0) frame_.run_ns_ += now_ns();
}

CallFrame::CallFrame(const Signature& signature, abi::Entry entry)
    : signature_(&signature),
      entry_(entry),
      dimensions_(signature),
      inputs_(inputs_of(signature)),
      slots_(signature.parameters.size() + signature.returned.size()),
      trimmed_extents_(max_rank) {
  for (Port& port : results_of(signature)) add_output(std::move(port));
  result_count_ = outputs_.size();

  const std::size_t count = signature.parameters.size();
  for (std::uint32_t slot = 0; slot < count; ++slot) {
    const Parameter& parameter = signature.parameters[slot];
    if (parameter.role == Role::dimension) dimension_parameters_.push_back({slot});
    const auto length = parameter.trim_slot;
    const auto is_length = [&](const Output& output) { return output.port.slot == length; };
    if (!length || std::ranges::any_of(outputs_, is_length)) continue;
    add_output(
        {"",
         *length < count ? signature.parameters[*length].type : signature.returned[*length - count],
         *length});
  }
}

void CallFrame::add_output(Port port) {
  Padding padding(port.type.element);
  Output output{std::move(port), Start::unset, std::move(padding)};
  const std::uint32_t slot = output.port.slot;
  const Type& type = output.port.type;
  if (slot < signature_->parameters.size()) {
    const Parameter& parameter = signature_->parameters[slot];
    output.start = parameter.role == Role::inout ? Start::copied : Start::zeroed;
    output.input =
        static_cast<std::size_t>(std::ranges::find(inputs_, slot, &Port::slot) - inputs_.begin());
    output.trim_slot = parameter.trim_slot;
  } else if (type.rank > 0) {
    output.start = Start::emitted;
    emitted_.push_back(outputs_.size());
  }
  output.fixed = output.start != Start::emitted && !output.trim_slot && !type.is_string();
  if (type.rank == 0) output.size_bytes = type.element.size_bytes;
  outputs_.push_back(std::move(output));
}

void CallFrame::shape(std::span<const ValueView> inputs) {
  if (dimensions_.matter() || inputs.size() != inputs_.size()) dimensions_.solve(inputs);
  for (Output& output : outputs_) {
    if (output.port.type.rank == 0 || output.start == Start::emitted) continue;
    output.extents = output.start == Start::copied ? inputs[output.input].extents
                                                   : dimensions_.extents_of(output.port.slot);
    output.size_bytes = size_bytes_of(output.port.type, output.extents);
  }
}

std::int64_t CallFrame::rows_in_block(std::size_t copied_bytes, std::size_t in_place) const {
  std::size_t row_bytes = copied_bytes + (dimension_parameters_.size() * sizeof(std::int64_t));
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Output& output = outputs_[index];
    const bool revisited = index >= in_place || !output.padding.empty();
    if (output.start == Start::unset ? revisited : output.start != Start::emitted) {
      row_bytes += step_bytes_of(output);
    }
  }
  if (row_bytes == 0) return INT64_MAX;
  const std::size_t rows = std::max<std::size_t>(block_bytes / row_bytes, 1);
  return static_cast<std::int64_t>(rows < vector_rows ? rows : rows - (rows % vector_rows));
}

void CallFrame::fill_dimensions(std::int64_t rows) {
  for (auto& [slot, copies] : dimension_parameters_) {
    const std::int64_t value = dimensions_.value_of(slot);
    const std::uint32_t size = signature_->parameters[slot].type.element.size_bytes;
    slots_[slot] = {repeat_into(copies, low_bytes_of(value, size), rows), size, nullptr};
  }
}

void CallFrame::place(Output& output, std::byte* data, std::int64_t rows) {
  abi::Slot& slot = slots_[output.port.slot];
  const std::size_t step = step_bytes_of(output);
  const auto count = static_cast<std::size_t>(rows);
  if (output.start == Start::zeroed) {
    std::memset(data, 0, step * count);
  } else if (output.start == Start::copied && step != 0) {
    // Until now an inout's slot points at the argument.
    if (std::cmp_equal(slot.step_bytes, step)) {
      std::memcpy(data, slot.data, step * count);
    } else {
      for (std::int64_t row = 0; row < rows; ++row) {
        std::memcpy(data + (row * step), slot.data + (row * slot.step_bytes), step);
      }
    }
  }
  slot = {data, static_cast<std::int64_t>(step), output.extents};
}

void CallFrame::place_in_scratch(Output& output, std::int64_t rows) {
  place(output, renew(output.scratch, step_bytes_of(output) * static_cast<std::size_t>(rows)),
        rows);
}

void CallFrame::emit(abi::Call* call, std::uint32_t slot, const void* data,
                     const std::int64_t* extents) {
  auto& frame = *static_cast<CallFrame*>(call->host);
  try {
    const std::size_t result =
        frame.emits() ? frame.emitted_[frame.emit_count_++ % frame.emitted_.size()] : 0;
    if (!frame.emits() || frame.outputs_[result].port.slot != slot) {
      throw KernelError("returned an array that its signature doesn't have there");
    }
    frame.pass_on(result, {static_cast<const std::byte*>(data), extents});
  } catch (...) {
    // Noted, so that `enter` doesn't blame the kernel for it.
    frame.emit_error_ = std::current_exception();
    throw;
  }
}

bool CallFrame::offer(abi::Call* call, void* block) {
  return static_cast<CallFrame*>(call->host)->receiver_->take(block);
}

void CallFrame::pass_on(std::size_t result, ValueView value) {
  const bool timed = size_bytes_of(outputs_[result].port.type, value.extents) >= timed_copy_bytes;
  const std::int64_t start_ns = timed ? now_ns() : 0;
  receiver_->receive(result, value);
  if (timed) run_ns_ -= now_ns() - start_ns;
}

void CallFrame::enter(std::int64_t rows, Receiver& receiver) {
  receiver_ = &receiver;
  emit_count_ = 0;
  abi::Call call{slots_.data(), rows, &emit, this, &offer};
  std::int32_t status = 0;
  try {
    const RunTimer timer(*this);
    status = entry_(&call);
  } catch (const Raised&) {
    throw;
  } catch (...) {
    if (!emit_error_) throw KernelError(describe_thrown());
  }
  if (emit_error_) std::rethrow_exception(std::exchange(emit_error_, nullptr));
  if (status != 0) throw KernelError(fmt::format("failed with status {}", status));
  if (emit_count_ != emitted_.size() * static_cast<std::size_t>(rows)) {
    throw KernelError("didn't return the arrays that its signature has");
  }
}

std::int64_t CallFrame::trimmed_length(const Output& output, std::int64_t row) const {
  const auto source = std::ranges::find(outputs_, *output.trim_slot,
                                        [](const Output& other) { return other.port.slot; });
  const abi::Slot& slot = slots_[source->port.slot];
  const Kind kind = source->port.type.element.kind;
  const std::int64_t length = read_integer(kind, slot.data + (row * slot.step_bytes));
  if (length >= 0 && length <= output.extents[0]) return length;
  const std::string given = kind == Kind::uint64
                                ? std::to_string(static_cast<std::uint64_t>(length))
                                : std::to_string(length);
  throw KernelError(
      fmt::format("gave {} as the length of an output, which must be from 0 to its "
                  "capacity of {}",
                  given, output.extents[0]));
}

ValueView CallFrame::result_of(const Output& output, std::int64_t row) {
  const abi::Slot& slot = slots_[output.port.slot];
  const std::byte* const data = slot.data + (row * slot.step_bytes);
  if (output.fixed) return {data, output.extents};
  std::copy_n(output.extents, output.port.type.rank, trimmed_extents_.begin());
  trimmed_extents_[0] = output.trim_slot
                            ? trimmed_length(output, row)
                            : static_cast<std::int64_t>(::strnlen(
                                  reinterpret_cast<const char*>(data), output.size_bytes));
  return {data, trimmed_extents_.data()};
}

void CallFrame::release_scratch() {
  for (Output& output : outputs_) {
    if (output.scratch.size() > max_kept_scratch_bytes) output.scratch = Buffer();
  }
}

}  // namespace kernelcast
