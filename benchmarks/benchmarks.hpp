// The benchmarks. Each prints one table.
#pragma once

namespace kernelcast::bench {

void round_trip();
void task_rate();
void kernel_speed();

}  // namespace kernelcast::bench
