#include "support/programs.hpp"

#include <cstdlib>
#include <sstream>
#include <vector>

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <kernelcast/error.hpp>

// Weak, so that it is null unless the linker was asked for support/build_folder.cpp.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] const char* kernelcast_build_folder();

namespace kernelcast {
namespace {

namespace fs = std::filesystem;

/// Where an installation has its programs, if this code is in its Python module or its library.
std::vector<fs::path> folders_of_shared_object() {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&folders_of_shared_object), &self) == 0) return {};
  const fs::path holder = self.dli_fname;
  if (holder.extension() == ".so") return {holder.parent_path() / "bin"};
  if (!holder.filename().string().starts_with("libkernelcast.so.")) return {};
  std::error_code error;
  const fs::path real = fs::canonical(holder, error);
  if (error) return {};
  return {(real.parent_path() / KERNELCAST_BIN_FROM_LIB).lexically_normal()};
}

}  // namespace

std::string_view version() { return KERNELCAST_VERSION; }

fs::path find_program(std::string_view name) {
  // Those that came with this code are of its release, which those beside /usr/bin/python may not
  // be.
  std::vector<fs::path> folders = folders_of_shared_object();
  if (const char* given = std::getenv("KERNELCAST_BIN_DIR"))
    folders.emplace(folders.begin(), given);
  std::error_code ignored;
  folders.push_back(fs::read_symlink("/proc/self/exe", ignored).parent_path());
  if (&kernelcast_build_folder != nullptr) folders.emplace_back(kernelcast_build_folder());
  const std::size_t count_before_path = folders.size();
  const char* search_path = std::getenv("PATH");
  std::istringstream entries(search_path != nullptr ? search_path : "");
  for (std::string entry; std::getline(entries, entry, ':');) folders.emplace_back(entry);

  for (const auto& folder : folders) {
    const auto candidate = folder / name;
    if (!folder.empty() && ::access(candidate.c_str(), X_OK) == 0) return fs::absolute(candidate);
  }
  folders.resize(count_before_path);
  std::string places;
  for (const auto& folder : folders) places += (places.empty() ? "in " : ", in ") + folder.string();
  throw ClusterError(
      fmt::format("can't find {} {} or on PATH; install it, or set KERNELCAST_BIN_DIR to the "
                  "folder that holds it",
                  name, places));
}

}  // namespace kernelcast
