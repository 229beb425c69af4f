#include "support/programs.hpp"

#include <cstdlib>
#include <sstream>
#include <vector>

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <kernelcast/error.hpp>

namespace kernelcast {

std::string_view version() { return KERNELCAST_VERSION; }

std::filesystem::path find_program(std::string_view name) {
  std::vector<std::filesystem::path> folders;
  if (const char* given = std::getenv("KERNELCAST_BIN_DIR")) folders.emplace_back(given);
  std::error_code ignored;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  folders.push_back(beside);
  if (Dl_info self{}; ::dladdr(reinterpret_cast<void*>(&version), &self) != 0) {
    const std::filesystem::path holder = self.dli_fname;
    if (holder.extension() == ".so") folders.push_back(holder.parent_path() / "bin");
  }
  folders.emplace_back(KERNELCAST_BUILT_BIN_DIR);
  const char* search_path = std::getenv("PATH");
  std::istringstream entries(search_path != nullptr ? search_path : "");
  for (std::string entry; std::getline(entries, entry, ':');) folders.emplace_back(entry);

  for (const auto& folder : folders) {
    const auto candidate = folder / name;
    if (!folder.empty() && ::access(candidate.c_str(), X_OK) == 0) {
      return std::filesystem::absolute(candidate);
    }
  }
  throw ClusterError(fmt::format(
      "can't find {} in {}, in {} or on PATH; set KERNELCAST_BIN_DIR to the folder that holds it",
      name, beside.string(), KERNELCAST_BUILT_BIN_DIR));
}

}  // namespace kernelcast
