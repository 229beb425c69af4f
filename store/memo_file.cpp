// The packed results come first, so that the file is a blob as it stands. Then follow the key, the
// results' content digest, the format's version (uint32) and the magic.
#include "store/memo_file.hpp"

#include <array>

#include <fmt/core.h>
#include <unistd.h>

#include "store/memo.hpp"

namespace kernelcast::store {
namespace {

constexpr std::string_view magic = "kernelcast memo\n";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t trailer_bytes = (2 * sizeof(Digest)) + sizeof format_version + magic.size();

/// Throws a FormatError that says what is wrong.
Blob results_in(Descriptor file, std::uint64_t file_bytes, const std::string& name) {
  if (file_bytes < trailer_bytes) throw FormatError("it is cut short");
  const std::uint64_t size_bytes = file_bytes - trailer_bytes;
  std::array<std::byte, trailer_bytes> trailer{};
  if (::pread(file.get(), trailer.data(), trailer.size(), static_cast<off_t>(size_bytes)) !=
      std::ssize(trailer)) {
    throw FormatError("it can't be read");
  }
  ByteReader reader(trailer);
  const auto key = reader.get<Digest>();
  const auto checksum = reader.get<Digest>();
  const auto version = reader.get<std::uint32_t>();
  if (text_of(reader.take(magic.size())) != magic)
    throw FormatError("it is cut short, or is no memoized result");
  if (version != format_version) {
    throw FormatError(fmt::format("its format is {}, not {}", version, format_version));
  }
  if (memo_name(key) != name) throw FormatError("it has another entry's key");
  Blob results(std::move(file), size_bytes);
  if (content_digest(results.map().span()) != checksum) throw FormatError("its checksum is wrong");
  return results;
}

}  // namespace

std::uint64_t memo_file_bytes(std::uint64_t results_bytes) { return results_bytes + trailer_bytes; }

std::optional<Blob> read_memo(const CacheFiles& files, const std::string& name, bool is_use) {
  Blob results;
  const auto parse = [&](Descriptor file, std::uint64_t file_bytes) {
    results = results_in(std::move(file), file_bytes, name);
  };
  if (!files.read_with(name, is_use, parse)) return std::nullopt;
  return results;
}

void write_memo(const CacheFiles& files, const Digest& key, ByteSpan results) {
  Buffer trailer;
  trailer.put(key);
  trailer.put(content_digest(results));
  trailer.put(format_version);
  trailer.append(bytes_of(magic));
  files.write_parts(memo_name(key), {results, trailer.span()});
}

}  // namespace kernelcast::store
