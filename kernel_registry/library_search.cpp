#include "kernel_registry/library_search.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <unistd.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/conda_prefix.hpp"
#include "kernel_registry/system_formats.hpp"
#include "support/files.hpp"

namespace kernelcast {
namespace {

namespace fs = std::filesystem;

constexpr const char* cache_path = "/etc/ld.so.cache";

/// The C library as it is loaded here, which shows the host's architecture and its main folder.
Dl_info c_library() {
  Dl_info library{};
  ::dladdr(::gnu_get_libc_version(), &library);
  return library;
}

/// Relative ones are left out, since each of a worker's processes has its own working folder.
std::vector<std::string> folders_from_environment() {
  const char* const value = std::getenv("LD_LIBRARY_PATH");
  std::string text = value == nullptr ? "" : value;
  std::ranges::replace(text, ';', ':');
  std::istringstream list(text);
  std::vector<std::string> folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(folder);
  }
  return folders;
}

std::vector<std::string> system_folders() {
  return {fs::path(c_library().dli_fname).parent_path(), "/usr/lib64", "/lib", "/usr/lib"};
}

std::vector<std::string> read_loader_cache() {
  try {
    return paths_in_loader_cache(text_of(read_file(cache_path).span()));
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    paths.push_back(file->path());
  }
  return paths;
}

const char* file_name_in(const std::string& path) { return path.c_str() + (path.rfind('/') + 1); }

bool offer_versions(const std::vector<std::string>& paths, const std::string& file_name,
                    const LibrarySearch::Accept& accept) {
  const std::string stem = file_name + ".";
  const auto is_newer = [](const std::string& left, const std::string& right) {
    return ::strverscmp(file_name_in(left), file_name_in(right)) > 0;
  };
  std::vector<std::string> versions;
  for (const std::string& path : paths) {
    const std::string_view name = file_name_in(path);
    if (name.starts_with(stem) &&
        name.find_first_not_of("0123456789.", stem.size()) == std::string_view::npos) {
      versions.insert(std::ranges::upper_bound(versions, path, is_newer), path);
    }
  }
  return std::ranges::any_of(versions, accept);
}

}  // namespace

bool is_loadable_library(const fs::path& path) {
  // A named pipe must not make this wait.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  ElfW(Ehdr) header{};
  if (!file || ::pread(file.get(), &header, sizeof header, 0) != sizeof header) return false;
  const auto* const native = static_cast<const ElfW(Ehdr)*>(c_library().dli_fbase);
  return std::memcmp(header.e_ident, native->e_ident, EI_VERSION) == 0 && header.e_type == ET_DYN &&
         header.e_machine == native->e_machine;
}

bool LibrarySearch::find(const std::string& file_name, const Accept& accept) {
  const bool any_version = file_name.ends_with(".so");
  const auto in_folder = [&](const std::string& folder) {
    return accept(fs::path(folder) / file_name) ||
           (any_version && offer_versions(files_in(folder), file_name, accept));
  };
  if (std::ranges::any_of(folders_from_environment(), in_folder)) return true;
  if (const auto conda = conda_folder("lib"); !conda.empty() && in_folder(conda)) return true;
  if (!cached_) cached_ = read_loader_cache();
  const auto is_named = [&](const std::string& path) {
    return file_name_in(path) == file_name && accept(path);
  };
  return std::ranges::any_of(*cached_, is_named) ||
         (any_version && offer_versions(*cached_, file_name, accept)) ||
         std::ranges::any_of(system_folders(), in_folder);
}

std::string LibrarySearch::places() {
  const std::string conda = conda_folder("lib");
  return fmt::format("LD_LIBRARY_PATH ({}), {}{} or {}", fmt::join(folders_from_environment(), ":"),
                     conda.empty() ? "" : conda + ", ", cache_path,
                     fmt::join(system_folders(), ", "));
}

}  // namespace kernelcast
