#include "support/log.hpp"

#include <array>
#include <cstdlib>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace kernelcast::log {
namespace {

spdlog::level::level_enum spdlog_level(Level level) {
  constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                              spdlog::level::err};
  return levels.at(static_cast<std::size_t>(level));
}

void configure(spdlog::logger& target, const std::string& pattern, Level least) {
  const char* chosen = std::getenv("KERNELCAST_LOG");
  target.set_level(chosen != nullptr ? spdlog::level::from_str(chosen) : spdlog_level(least));
  target.set_pattern(pattern);
}

// Kept out of spdlog's registry, which belongs to the program that links the client. Never
// destroyed, since a client that is a global may log after this would have gone.
spdlog::logger& logger() {
  static auto* const instance = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    configure(*made, "kernelcast: %l: %v", Level::warning);
    return made;
  }();
  return *instance;
}

}  // namespace

void start(std::string_view program, Level least) {
  configure(logger(), fmt::format("%Y-%m-%d %H:%M:%S.%e {} %l: %v", program), least);
}

void write(Level level, std::string_view message) {
  logger().log(spdlog_level(level), spdlog::string_view_t(message.data(), message.size()));
}

}  // namespace kernelcast::log
