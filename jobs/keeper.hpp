// Keeps a scheduler's detached jobs in its state folder, and runs them as a client of its own.
#pragma once

#include <memory>

#include "scheduler/job_keeper.hpp"

namespace kernelcast::jobs {

/// A `scheduler::JobKeeper::Opener`.
std::unique_ptr<scheduler::JobKeeper> open_keeper(scheduler::JobKeeper::Surroundings surroundings);

}  // namespace kernelcast::jobs
