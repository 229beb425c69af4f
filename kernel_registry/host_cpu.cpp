#include "kernel_registry/host_cpu.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <kernelcast/error.hpp>

namespace kernelcast {
namespace {

struct Level {
  std::string_view architecture;
  std::string_view name;
  /// What it needs beyond the level before, under Linux's names.
  std::string_view features;
};

constexpr std::array<Level, 4> known_levels{{
    {"x86_64", "x86-64", ""},
    {"x86_64", "x86-64-v2", "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3"},
    {"x86_64", "x86-64-v3", "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave"},
    {"x86_64", "x86-64-v4", "avx512bw avx512cd avx512dq avx512f avx512vl"},
}};

// The keys of /proc/cpuinfo on x86, Arm, POWER, RISC-V and IBM Z.
constexpr auto model_keys = std::to_array<std::string_view>(
    {"vendor_id", "cpu family", "model", "stepping", "CPU implementer", "CPU architecture",
     "CPU variant", "CPU part", "cpu", "mvendorid", "marchid", "facilities"});
constexpr auto feature_keys =
    std::to_array<std::string_view>({"flags", "Features", "features", "isa"});
constexpr auto name_keys = std::to_array<std::string_view>({"model name", "cpu", "uarch"});

bool is_among(std::string_view key, const auto& keys) {
  return std::ranges::find(keys, key) != keys.end();
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

std::vector<std::string> words_of(std::string_view text) {
  std::istringstream stream{std::string(text)};
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

}  // namespace

HostCpu HostCpu::detect() {
  utsname system{};
  ::uname(&system);
  std::ifstream cpuinfo("/proc/cpuinfo");
  return parse(static_cast<const char*>(system.machine), cpuinfo);
}

HostCpu HostCpu::parse(std::string architecture, std::istream& cpuinfo) {
  HostCpu cpu{std::move(architecture)};
  // The first processor stands for all, and reading the rest takes long on a large host.
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string key = trimmed(line.substr(0, colon));
    const std::string value = trimmed(line.substr(colon + 1));
    if (is_among(key, name_keys)) cpu.name = value;
    if (is_among(key, model_keys)) cpu.model += fmt::format("{}={};", key, value);
    if (is_among(key, feature_keys)) {
      for (std::string& word : words_of(value)) cpu.features.insert(std::move(word));
    }
  }
  return cpu;
}

std::vector<std::string> HostCpu::levels() const {
  std::vector<std::string> names;
  const auto has = [&](const std::string& feature) { return features.contains(feature); };
  for (const Level& level : known_levels) {
    if (level.architecture != architecture) continue;
    if (!std::ranges::all_of(words_of(level.features), has)) break;
    names.emplace_back(level.name);
  }
  return names;
}

std::string HostCpu::identity(const std::string& level) const {
  if (level.empty()) return fmt::format("{} {} {}", architecture, model, fmt::join(features, " "));
  const std::vector<std::string> possible = levels();
  if (is_among(level, possible)) return fmt::format("{} {}", architecture, level);
  const bool known = std::ranges::find(known_levels, level, &Level::name) != known_levels.end();
  const std::string choices =
      possible.empty() ? "" : fmt::format("choose one of {}, or ", fmt::join(possible, ", "));
  throw ArgumentError(
      fmt::format("the CPU level {} is {}; {}leave it out to use this host's own CPU", level,
                  known ? "beyond this host's CPU" : "unknown", choices));
}

std::string describe_host_cpu() {
  const HostCpu cpu = HostCpu::detect();
  return cpu.name.empty() ? cpu.architecture : cpu.architecture + " " + cpu.name;
}

}  // namespace kernelcast
