// What /proc tells of the processes that a test has started.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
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

inline std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::multimap<std::string, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    children.emplace(status_field(entry, "PPid"), std::stoi(name));
  }
  std::vector<pid_t> family{ancestor};
  for (std::size_t index = 0; index < family.size(); ++index) {
    const auto [first, last] = children.equal_range(std::to_string(family[index]));
    for (auto child = first; child != last; ++child) family.push_back(child->second);
  }
  return {family.begin() + 1, family.end()};
}

inline bool has_ended(pid_t pid) {
  const std::string state = status_field(proc(pid), "State");
  return state.empty() || state == "Z";
}

}  // namespace kernelcast::testing
