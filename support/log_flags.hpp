// --log-level and --log-format, for a program that links CLI11.
#pragma once

#include <string>

#include <CLI/CLI.hpp>

#include "support/log.hpp"
#include "support/log_form.hpp"

namespace kernelcast::log {

/// Parsing applies them. With JSON, `app.exit` then reports wrong use in JSON too.
inline void add_flags(CLI::App& app) {
  const auto add = [&](const char* flag, bool (*choose)(const std::string&), const char* names,
                       const char* otherwise) {
    const auto apply = [=](const std::string& name) {
      if (choose(name)) return;
      throw CLI::ValidationError(flag, fmt::format("it is \"{}\", but must be {}", name, names));
    };
    return app.add_option_function<std::string>(flag, apply,
                                                fmt::format("{}. Default: {}", names, otherwise));
  };
  add("--log-level", choose_level, level_names, "KERNELCAST_LOG, else info")->type_name("LEVEL");
  const CLI::Option* format =
      add("--log-format", choose_format, format_names, "KERNELCAST_LOG_FORMAT, else text")
          ->type_name("FORMAT");
  app.failure_message([format](const CLI::App* failed, const CLI::Error& reason) {
    // Parsing may have failed before it applied the flag.
    if (!format->empty()) choose_format(format->results().back());
    if (!is_json()) return CLI::FailureMessage::simple(failed, reason);
    const std::string& name = failed->get_name();
    start(name.substr(name.find('-') + 1), Level::error);
    error("{}; see `{} --help`", reason.what(), name);
    return std::string();
  });
}

}  // namespace kernelcast::log
