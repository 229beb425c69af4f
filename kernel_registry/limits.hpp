// What no source, signature or compilation may pass. docs/limits.md lists these for users.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kernelcast {

/// Of one source, and of one file that it includes or embeds.
constexpr std::size_t max_source_bytes = std::size_t{256} << 20;
constexpr std::size_t max_shapes_bytes = std::size_t{64} << 10;
constexpr int max_shape_nesting = 16;

/// Of each: parameters, returned values and free dimensions.
constexpr std::uint32_t max_slots = 1024;
constexpr std::uint32_t max_extent_terms = 256;
constexpr std::uint32_t max_struct_fields = 4096;
constexpr std::uint32_t max_struct_nesting = 32;
/// Counting a nested struct's fields each time that it is used.
constexpr std::uint32_t max_type_fields = 65536;

/// Of a kernel, a parameter, a field or a dimension.
constexpr std::size_t max_name_bytes = 4096;
constexpr std::size_t max_labels_bytes = std::size_t{64} << 20;
/// A kernel's global and static variables together. Compiled code can't address more.
constexpr std::uint64_t max_static_bytes = std::uint64_t{2} << 30;

constexpr const char* compile_time_variable = "KERNELCAST_COMPILE_TIMEOUT";
constexpr const char* compile_memory_variable = "KERNELCAST_COMPILE_MEMORY";
constexpr std::chrono::seconds default_compile_time{600};
constexpr std::uint64_t default_compile_memory_bytes = std::uint64_t{8} << 30;

/// How the LimitError of a compilation that was stopped begins.
constexpr std::string_view compile_limit_heading = "the compiler passed its limit of ";

/// Whether that is why a worker declined a kernel.
inline bool is_compile_limit(std::string_view reason) {
  return reason.starts_with(compile_limit_heading);
}

}  // namespace kernelcast
