// Maps files so that the system can use huge pages for them.
#pragma once

#include <cstddef>
#include <string_view>

#include "support/bytes.hpp"
#include "support/files.hpp"

namespace kernelcast::store {

constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

std::size_t page_bytes();

/// A LimitError such as "can't map a value of 3G: ...", with the text for the current `errno`.
[[noreturn]] void throw_shortage(std::string_view verb, std::size_t size_bytes);

/// Addresses without access, which start at a huge page if they span one. Throws a LimitError.
std::byte* reserve_addresses(std::size_t size_bytes);

/// The file's start, as `mmap` maps it, for the caller to unmap. Throws a LimitError.
std::byte* map_file(int file, std::size_t size_bytes, int protection, int flags);

/// The file's start, read-only. Throws a LimitError.
Bytes map_to_read(int file, std::size_t size_bytes);

/// A read-only descriptor that shares no lock with `file`. Empty, with `errno` set, if that fails.
Descriptor reopen_to_read(int file);

}  // namespace kernelcast::store
