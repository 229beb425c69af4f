// The benchmarks. Each prints one table.
#pragma once

#include <string>

namespace kernelcast::bench {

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

/// Sides of the comparison with peers, which take requests on standard input. `cluster_file` may be
/// "embedded", and `transport` is "ipc" or "tcp".
void serve_kernelcast(const std::string& cluster_file);
void serve_relay(const std::string& transport);

}  // namespace kernelcast::bench
