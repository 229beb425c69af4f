#include "loaded_libraries.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "kernel_registry/build_facts.hpp"
#include "kernel_registry/libraries.hpp"

namespace kernelcast::python {
namespace {

/// A file that was replaced or moved after it was mapped is listed under another name.
std::set<std::string> mapped_files() {
  std::set<std::string> paths;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (const std::size_t start = line.find('/'); start != std::string::npos) {
      paths.insert(line.substr(start));
    }
  }
  return paths;
}

}  // namespace

bool has_loaded(const Definition& definition, const Digest& libraries) {
  const auto requirements = Requirements::from_options(unpack_body(definition.packed.body).options);
  try {
    const std::vector<Library> files = find_libraries(requirements);
    if (files.empty()) return true;
    const std::set<std::string> mapped = mapped_files();
    const auto is_mapped = [&](const Library& file) { return mapped.contains(file.path); };
    return std::ranges::all_of(files, is_mapped) && digest_of_libraries(requirements) == libraries;
  } catch (const MissingLibrary&) {
    return false;
  }
}

}  // namespace kernelcast::python
