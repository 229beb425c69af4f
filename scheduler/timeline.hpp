// Puts workers' spans on the scheduler's clock, and merges those of brief tasks.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Throws FormatError, and has then recorded none of them.
void on_spans(State& state, Worker& worker, const wire::Spans& message);

/// With its length so far.
activity::Span until_now(const State& state, activity::Span running);

/// Records the spans that brief tasks could still have joined.
void close_spans(State& state, Worker& worker);

/// Of a worker that is going: closes its spans, and ends those that run.
void end_spans(State& state, Worker& worker, bool as_failed);

/// What the slot's unfinished task counts for in its worker's busy time.
double running_s(const State& state, const SlotRecord& slot);

}  // namespace kernelcast::scheduler
