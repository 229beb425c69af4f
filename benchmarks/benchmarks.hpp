// The benchmarks. Each prints one table.
#pragma once

#include <string>

namespace kernelcast::bench {

void round_trip();
void task_rate();
void kernel_speed();
void new_kernel();
void define_again();
void restarted_worker();

/// Prints the seconds that this process's first definition takes: of a file, or of "text".
void print_first_define(const std::string& file);

}  // namespace kernelcast::bench
