// A file is the magic, a uint32 format, a uint64 checksum of the rest, then a Record as msgpack.
#include "scheduler/published_files.hpp"

#include <fmt/core.h>

#include "support/files.hpp"
#include "support/log.hpp"
#include "wire/codec.hpp"
#include "wire/names.hpp"

namespace kernelcast::scheduler {
namespace {

constexpr std::string_view magic = "\x89KCNAME\n";
constexpr std::uint32_t format = 1;
constexpr const char* ending = ".published";

/// Apart from the protocol's own structs, which may change.
struct Record {
  std::string kernel_name;
  Bytes labels;
  std::uint64_t names_checksum = 0;
  bool runnable = false;
  Bytes body;

  auto fields() { return std::tie(kernel_name, labels, names_checksum, runnable, body); }
};

Publication read_publication(const std::filesystem::path& path) {
  const std::string name = path.stem();
  wire::check_published_name(name);
  const Buffer content = read_file(path);
  ByteReader reader(content.span());
  if (text_of(reader.take(magic.size())) != magic) throw FormatError("it is another kind of file");
  if (const auto found = reader.get<std::uint32_t>(); found != format) {
    throw FormatError(fmt::format("it has format {}, and this release reads {}", found, format));
  }
  const auto checksum = reader.get<std::uint64_t>();
  const ByteSpan rest = reader.take(reader.remaining());
  if (checksum_of(rest) != checksum) throw FormatError("it is damaged");
  const auto record = codec::decode<Record>(rest);
  return {name,
          {digest_of(record.body.span()), record.kernel_name, record.labels, record.names_checksum,
           record.runnable},
          record.body};
}

}  // namespace

std::vector<Publication> PublishedFiles::load() const {
  std::vector<Publication> publications;
  if (!std::filesystem::exists(folder_)) return publications;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() != ending) continue;
    try {
      publications.push_back(read_publication(entry));
    } catch (const Error& error) {
      log::warning("can't use {}: {}; publish that kernel again", entry.path().string(),
                   error.what());
    }
  }
  return publications;
}

void PublishedFiles::save(const Publication& publication) {
  const wire::Identity& identity = publication.identity;
  Buffer record;
  codec::encode(record, Record{identity.name, identity.labels, identity.names_checksum,
                               identity.runnable, publication.body});
  Buffer content(bytes_of(magic));
  content.put(format);
  content.put(checksum_of(record.span()));
  content.append(record.span());

  std::error_code ignored;
  if (std::filesystem::create_directory(folder_, ignored)) sync_folder(folder_.parent_path());
  replace_file_durably(folder_ / (publication.name + ending), content.span(), 0600);
}

}  // namespace kernelcast::scheduler
