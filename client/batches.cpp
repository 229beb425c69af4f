// The library's side of `imap`: each batch of rows is a map of one piece.
#include <deque>

#include <kernelcast/detail/feeds.hpp>

#include "client/batch_pacer.hpp"
#include "client/map_builder.hpp"

namespace kernelcast::detail {
namespace {

bool has_rows(const MapOperand& operand) {
  const auto* column = std::get_if<Column>(&operand);
  return column != nullptr && column->layout() != Layout::whole;
}

MapOperand without_rows(const MapOperand& operand) {
  const auto* column = std::get_if<Column>(&operand);
  if (column == nullptr) return std::get<ResultOf>(operand);
  return has_rows(operand) ? Column(column->type()) : Column::whole(column->type(), column->row(0));
}

}  // namespace

struct Batches::State {
  /// Starts the batch that has been gathered.
  void send() {
    const std::int64_t rows = std::exchange(gathered_rows, 0);
    gathered_bytes = 0;
    std::vector<MapOperand> operands;
    operands.reserve(gathered.size());
    for (const MapOperand& operand : gathered) operands.push_back(without_rows(operand));
    operands.swap(gathered);
    const std::shared_ptr<Session> held = session.lock();
    if (!held) throw ClusterError("the client was closed");
    under_way.push_back(
        held->map_linked(kernel, std::move(operands), rows, options, Clock::now(), true));
    slots = held->slots();
  }

  std::weak_ptr<Session> session;
  KernelHandle kernel;
  TaskOptions options;
  BatchPacer pacer{};
  std::uint64_t slots = 0;

  std::vector<MapOperand> gathered{};
  std::int64_t gathered_rows = 0;
  std::size_t gathered_bytes = 0;
  Time gathering_since{};
  bool input_is_slow = false;
  bool input_ended = false;
  std::exception_ptr input_error{};

  std::deque<std::shared_ptr<Job>> under_way{};
  std::shared_ptr<Job> open{};
  const MapResults* results = nullptr;
  std::int64_t rows_before = 0;  ///< In the batches before the open one.
  std::int64_t open_rows = 0;
  std::int64_t row = 0;
};

Batches::Batches(const std::shared_ptr<Session>& session, MapBuilder& shape,
                 const TaskOptions& options)
    : state_(std::make_unique<State>(session, shape.state_->kernel, options)) {
  state_->gathered = std::move(shape.state_->operands);
  // A map of no rows refuses wrong arguments and options now, rather than at the first step.
  state_->send();
  state_->under_way.clear();
}

Batches::~Batches() = default;

bool Batches::wants_row() const {
  const State& state = *state_;
  if (state.input_ended) return false;
  if (state.gathered_rows > 0 || state.under_way.empty()) return true;
  // A result that is ready doesn't wait for slow input.
  if (state.input_is_slow && state.under_way.front()->done()) return false;
  return state.under_way.size() < BatchPacer::batches(state.slots);
}

void Batches::add_row(std::span<const ValueRef> values) {
  State& state = *state_;
  for (std::size_t input = 0; input < values.size(); ++input) {
    if (!has_rows(state.gathered[input])) continue;
    auto& column = std::get<Column>(state.gathered[input]);
    column.append(view_of(values[input]));
    state.gathered_bytes += row_step_bytes(column.type(), values[input].extents);
  }
  state.input_is_slow = Clock::now() - state.gathering_since > BatchPacer::patience;
  if (++state.gathered_rows < state.pacer.rows() && !state.input_is_slow &&
      state.gathered_bytes < BatchPacer::batch_bytes) {
    return;
  }
  state.send();
  state.gathering_since = Clock::now();
}

void Batches::end_input(std::exception_ptr error) {
  state_->input_ended = true;
  state_->input_error = std::move(error);
  if (state_->gathered_rows > 0) state_->send();
}

bool Batches::step() {
  State& state = *state_;
  if (++state.row < state.open_rows) return true;
  state.rows_before += std::exchange(state.open_rows, 0);
  state.open.reset();
  state.gathering_since = Clock::now();
  state.input_is_slow = false;
  return false;
}

bool Batches::open_next() {
  State& state = *state_;
  if (state.under_way.empty()) {
    if (state.input_error) std::rethrow_exception(std::exchange(state.input_error, nullptr));
    return false;
  }
  state.open = std::move(state.under_way.front());
  state.under_way.pop_front();
  if (const auto failure = state.open->failure()) {
    state.input_ended = true;
    state.input_error = nullptr;
    state.under_way.clear();
    throw_failure(*failure);
  }
  state.pacer.on_done(*state.open);
  state.results = &state.open->rows();
  state.open_rows = state.open->rows_done();
  state.row = 0;
  return true;
}

void Batches::read(std::span<ValueRef> results) const {
  const State& state = *state_;
  if (state.row >= state.open_rows) throw Error("this stream has ended");
  if (const auto failed = state.results->failures.find(state.row);
      failed != state.results->failures.end()) {
    const std::int64_t row = state.rows_before + state.row;
    throw_failure(in_row(row, failed->second), row);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    const ValueView value = state.results->columns[index].row(state.row);
    results[index] = {value.data, value.extents};
  }
}

bool advance(Batches& batches, RowSource& source) {
  if (batches.step()) return true;
  try {
    while (batches.wants_row()) {
      if (!source.pull(batches)) batches.end_input(nullptr);
    }
  } catch (...) {
    batches.end_input(std::current_exception());
  }
  return batches.open_next();
}

}  // namespace kernelcast::detail
