#include "kernel_registry/system_formats.hpp"

#include <algorithm>
#include <sstream>

#include <link.h>

namespace kernelcast {

std::string build_id_in(ByteSpan start) {
  const auto from = [&](std::size_t offset) {
    ByteReader reader(start);
    reader.take(offset);
    return reader;
  };
  if (!text_of(start).starts_with(ELFMAG)) return {};
  const auto header = from(0).get<ElfW(Ehdr)>();
  ByteReader segments = from(header.e_phoff);
  for (int index = 0; index < header.e_phnum; ++index) {
    const auto segment = segments.get<ElfW(Phdr)>();
    if (segment.p_type != PT_NOTE) continue;
    for (ByteReader notes(from(segment.p_offset).take(segment.p_filesz)); !notes.done();) {
      const auto note = notes.get<ElfW(Nhdr)>();
      const std::string_view owner = text_of(notes.take(round_up(note.n_namesz, 4)));
      const std::string_view content = text_of(notes.take(round_up(note.n_descsz, 4)));
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) return std::string(content);
    }
  }
  return {};
}

std::vector<std::string> paths_in_loader_cache(std::string_view table) {
  struct Entry {
    std::uint32_t flags, name_offset, path_offset, unused;
    std::uint64_t capabilities;
  };
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t header_bytes = 48;
  // A table in an older format may come first.
  table.remove_prefix(std::min(table.find(magic), table.size()));
  if (table.size() < header_bytes) return {};
  std::uint32_t count = 0;
  std::memcpy(&count, &table[magic.size()], sizeof count);
  if (count > (table.size() - header_bytes) / sizeof(Entry)) return {};
  std::vector<std::string> paths;
  for (std::size_t index = 0; index < count; ++index) {
    Entry entry{};
    std::memcpy(&entry, &table[header_bytes + (index * sizeof entry)], sizeof entry);
    if (entry.capabilities != 0 || entry.path_offset >= table.size()) continue;
    const std::string_view rest = table.substr(entry.path_offset);
    paths.emplace_back(rest.substr(0, rest.find('\0')));
  }
  return paths;
}

std::vector<std::string> inputs_in_script(std::string text) {
  for (std::size_t start = 0; (start = text.find("/*")) != std::string::npos;) {
    const std::size_t end = text.find("*/", start);
    text.erase(start, end == std::string::npos ? end : end + 2 - start);
  }
  std::ranges::replace_if(
      text, [](char letter) { return letter == '(' || letter == ')' || letter == ','; }, ' ');
  std::istringstream words(text);
  std::vector<std::string> inputs;
  bool listing = false;
  for (std::string word; words >> word;) {
    listing = listing || word == "INPUT" || word == "GROUP";
    if (listing && word.starts_with("-l")) inputs.push_back(word.substr(2));
    if (listing && is_library_file_name(word)) inputs.push_back(word);
  }
  return inputs;
}

bool is_library_file_name(std::string_view name) {
  return name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
}

}  // namespace kernelcast
