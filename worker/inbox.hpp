// Lays a batch out for its runner.
#pragma once

#include "worker/batch.hpp"

namespace kernelcast::worker {

/// Replaces what the inbox held. Blobs are numbered in the order of the batch's inputs.
void write_inbox(ByteSink& inbox, const Batch& batch);

}  // namespace kernelcast::worker
