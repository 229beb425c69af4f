// Makes a large result again when its last copy has gone with a worker.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Keeps what it takes to run the task again, as far as `Limits::recipe_bytes` allows.
void keep_recipe(State& state, const Task& task, Value& result);
/// Does nothing if the value has none.
void drop_recipe(State& state, Value& value);

/// For a ready value of which no copy is left.
void lose_value(State& state, Value& value);
/// If anyone waits for the lost value, runs its task again, or else tells them.
void recover_value(State& state, Value& value);

}  // namespace kernelcast::scheduler
