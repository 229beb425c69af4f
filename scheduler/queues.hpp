// The moves of a task between its lane, a worker and its end, with the bookkeeping of each.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// The load that the worker's queue can still take.
std::uint64_t room_ns(const Worker& worker);

/// Puts the worker in the list that suits its load, unless it is there.
void file_worker(State& state, Worker& worker);
void unfile_worker(Worker& worker);

/// Does nothing if the lane has reserved no worker.
void end_reservation(Lane& lane);

/// Makes it if need be. The caller files it afterwards.
Lane& lane_for(State& state, Client& client, Kernel& kernel, const wire::RunOptions& options,
               Home home = {});

/// Gives the lane its place among those that are ready, or takes it out. To be called after its
/// waiting tasks have changed. A lane with no unfinished tasks is destroyed.
void file_lane(State& state, Lane& lane);

/// For a task that is in no list. It goes first if its order is the lowest, and otherwise last.
void queue_task(State& state, Task& task, Home home);
/// Likewise, for one that is back from a worker. It goes first.
void queue_again(State& state, Task& task, Home home);

/// For a task that is in no list.
void set_losses(State& state, Task& task, std::uint8_t losses);

/// Gives the worker a task that is blocked, or first in its lane. The caller files both afterwards.
void assign_task(State& state, Task& task, Worker& worker, Task::Stage stage);
/// The worker has all the inputs of a task that it held, which now counts as its load.
void activate_task(State& state, Task& task);

/// Takes a task out of whatever list it is in, and leaves it blocked.
void detach_task(State& state, Task& task);

/// Forgets a task, wherever it is.
void erase_task(State& state, Task& task);

}  // namespace kernelcast::scheduler
