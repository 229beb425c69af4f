// Detached jobs: their requests, and the parts that the scheduler stores.
#pragma once

#include "tests/fuzz/fuzzing.hpp"

namespace kernelcast::fuzz {

std::vector<Parser> job_parsers();

}  // namespace kernelcast::fuzz
