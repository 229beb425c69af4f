// What /proc tells of the processes that a test has started.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <sys/types.h>

namespace kernelcast::testing {

inline std::filesystem::path proc(pid_t pid) {
  return std::filesystem::path("/proc") / std::to_string(pid);
}

/// The value of one line of a process's or a thread's status file. Empty if it is gone.
inline std::string status_field(const std::filesystem::path& folder, const std::string& name) {
  std::ifstream status(folder / "status");
  std::string word;
  while (status >> word && word != name + ":") {
  }
  return status >> word ? word : "";
}

inline std::vector<pid_t> descendants_of(pid_t parent) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    if (entry.is_symlink() || status_field(entry, "PPid") != std::to_string(parent)) continue;
    found.push_back(std::stoi(entry.path().filename()));
    for (const pid_t pid : descendants_of(found.back())) found.push_back(pid);
  }
  return found;
}

inline bool has_ended(pid_t pid) {
  const std::string state = status_field(proc(pid), "State");
  return state.empty() || state == "Z";
}

}  // namespace kernelcast::testing
