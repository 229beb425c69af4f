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
void large_array();
void shared_value();
void chain();
void busy_fetch();
void spilling();
void recovery();

/// Prints the seconds that this process's first three definitions take: two of text, and one of
/// `file`. The first includes all that is done once in a process.
void print_define_times(const std::string& file);

/// Prints how many separately submitted tasks a second a running cluster does, after a warm-up.
/// It is the baseline of the Python client's rate.
void print_task_rate(const std::string& cluster_file, long tasks);

}  // namespace kernelcast::bench
