// Decides what each request gets.
#pragma once

#include <string>
#include <variant>

#include "dashboard/http_server.hpp"
#include "dashboard/token.hpp"
#include "wire/activity.hpp"

namespace kernelcast::dashboard {

/// A response that takes a report from the scheduler.
struct Inquiry {
  wire::activity::Query query;
  const char* content_type;
  std::string (*render)(const wire::activity::Report& report);
};

std::variant<Response, Inquiry> route(const Request& request, const Token& token);

}  // namespace kernelcast::dashboard
