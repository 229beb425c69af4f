#include "support/log.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "support/escapes.hpp"
#include "support/log_form.hpp"

namespace kernelcast::log {
namespace {

using Severity = spdlog::level::level_enum;

constexpr const char* level_variable = "KERNELCAST_LOG";
constexpr const char* format_variable = "KERNELCAST_LOG_FORMAT";

Severity severity_of(Level level) {
  constexpr std::array levels{Severity::debug, Severity::info, Severity::warn, Severity::err};
  return levels.at(static_cast<std::size_t>(level));
}

/// spdlog's other names, such as "warn" and "off", count too.
std::optional<Severity> severity_named(const std::string& name) {
  const Severity found = spdlog::level::from_str(name);
  if (found == Severity::off && name != "off") return std::nullopt;
  return found;
}

bool is_format(const std::string& name) { return name == "text" || name == "json"; }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

class Log {
 public:
  Log(std::string_view program, Level least) {
    configure(program, least);
    const std::string level = variable(level_variable);
    const std::string format = variable(format_variable);
    if (!level.empty() && !severity_named(level)) ignore(level_variable, level, level_names);
    if (!format.empty() && !is_format(format)) ignore(format_variable, format, format_names);
  }

  /// `program` is empty in a client.
  void configure(std::string_view program, Level least) {
    serves_ = !program.empty();
    json_ = log::is_json();
    logger_.set_level(severity_named(variable(level_variable)).value_or(severity_of(least)));
    if (json_) {
      logger_.set_pattern(fmt::format(R"({{"time": "%Y-%m-%dT%H:%M:%S.%eZ", "level": "%l", )"
                                      R"("program": "{}", "pid": %P, "message": %v}})",
                                      serves_ ? program : "kernelcast"),
                          spdlog::pattern_time_type::utc);
    } else {
      logger_.set_pattern(serves_ ? fmt::format("%Y-%m-%d %H:%M:%S.%e {} %l: %v", program)
                                  : "kernelcast: %l: %v");
    }
  }

  [[nodiscard]] bool is_json() const { return json_; }

  /// Returns the size of the message as written.
  std::size_t write(Severity severity, std::string_view message) {
    if (!logger_.should_log(severity)) return 0;
    while (message.ends_with('\n')) message.remove_suffix(1);
    const std::string text = json_ ? json_string(message) : as_text(message);
    logger_.log(severity, spdlog::string_view_t(text.data(), text.size()));
    return text.size();
  }

 private:
  /// No part of it can pass for another message. A client shows the compiler's warnings, which
  /// need their lines.
  [[nodiscard]] std::string as_text(std::string_view message) const {
    std::string text;
    for (const char letter : printable(message, "\n\t")) {
      if (letter != '\n') {
        text += letter;
      } else {
        text += serves_ ? "\\n" : "\n  ";
      }
    }
    return text;
  }

  void ignore(const char* name, const std::string& value, const char* known) {
    write(Severity::warn, fmt::format("ignoring {}=\"{}\": it must be {}", name, value, known));
  }

  // Kept out of spdlog's registry, which belongs to the program that links the client.
  spdlog::logger logger_{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool serves_ = false;
  bool json_ = false;
};

/// The arguments count in the first call. Never destroyed, since a client that is a global may log
/// after this would have gone.
Log& the_log(std::string_view program = {}, Level least = Level::warning) {
  static auto* const instance = new Log(program, least);
  return *instance;
}

}  // namespace

bool choose_level(const std::string& name) {
  return severity_named(name) && ::setenv(level_variable, name.c_str(), 1) == 0;
}

bool choose_format(const std::string& name) {
  return is_format(name) && ::setenv(format_variable, name.c_str(), 1) == 0;
}

bool is_json() { return variable(format_variable) == "json"; }

void start(std::string_view program, Level least) {
  the_log(program, least).configure(program, least);
}

void write(Level level, std::string_view message) { the_log().write(severity_of(level), message); }

std::size_t pass_on(std::string_view printed) {
  if (!the_log().is_json()) return std::fwrite(printed.data(), 1, printed.size(), stderr);
  if (printed.find_first_not_of('\n') == std::string_view::npos) return 0;
  constexpr std::size_t other_fields_bytes = 110;
  return other_fields_bytes +
         the_log().write(Severity::warn, fmt::format("a runner printed: {}", printed));
}

}  // namespace kernelcast::log
