// The two ways to refer to a kernel on a cluster, which no text can be both of.
#pragma once

#include <string_view>

namespace kernelcast::wire {

/// 8 to 64 hex digits.
bool is_id_prefix(std::string_view text);

/// It has no dot or slash either, so it is never taken for a file.
bool is_published_name(std::string_view text);
/// Throws an ArgumentError that gives the rule.
void check_published_name(std::string_view text);

}  // namespace kernelcast::wire
