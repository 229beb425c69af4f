#include "dashboard/routes.hpp"

#include <algorithm>
#include <charconv>

#include <strings.h>

#include "dashboard/assets.hpp"
#include "dashboard/metrics.hpp"
#include "dashboard/page_data.hpp"

namespace kernelcast::dashboard {
namespace {

constexpr std::uint32_t most_spans = 32'768;

/// Tokens and numbers need no decoding. Empty if there is no such parameter.
std::string_view parameter(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('=')) {
      return pair.substr(name.size() + 1);
    }
  }
  return {};
}

/// 0, which is the first record, for anything but a number.
std::uint64_t cursor(std::string_view query, std::string_view name) {
  const std::string_view digits = parameter(query, name);
  std::uint64_t number = 0;
  std::from_chars(std::to_address(digits.begin()), std::to_address(digits.end()), number);
  return number;
}

std::string_view bearer(const std::string& authorization) {
  constexpr const char* scheme = "Bearer ";
  constexpr std::size_t length = std::string_view(scheme).size();
  if (::strncasecmp(authorization.c_str(), scheme, length) != 0) return {};
  return std::string_view(authorization).substr(length);
}

const char* content_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/javascript; charset=utf-8";
}

Response asset_named(std::string_view name, const Token& token) {
  const auto all = assets();
  const auto found = std::ranges::find(all, name, &Asset::name);
  if (found == all.end()) return Response::text(404, "There is only the dashboard, and /metrics.");
  // A cookie would go to every other server on this host, so each address carries the token.
  constexpr std::string_view blank = "@TOKEN@";
  std::string body(found->content);
  for (auto at = body.find(blank); at != std::string::npos; at = body.find(blank, at)) {
    body.replace(at, blank.size(), token.text());
  }
  return {.content_type = content_type_of(name), .body = std::move(body)};
}

}  // namespace

std::variant<Response, Inquiry> route(const Request& request, const Token& token) {
  const std::string_view target = request.target;
  const std::string_view path = target.substr(0, target.find('?'));
  const std::string_view query = target.substr(std::min(path.size() + 1, target.size()));
  if (!token.matches(parameter(query, "token")) && !token.matches(bearer(request.authorization))) {
    return Response::text(401,
                          "This needs the token. `kernelcast status` shows the link with it, which "
                          "is also in dashboard.url in the scheduler's state folder.");
  }
  if (path == "/metrics") return Inquiry{{}, "text/plain; version=0.0.4; charset=utf-8", metrics};
  if (path == "/data.json") {
    return Inquiry{{.failures = true,
                    .samples_from = cursor(query, "samples"),
                    .spans_from = cursor(query, "spans"),
                    .most_spans = most_spans,
                    .newest_spans = true},
                   "application/json",
                   page_data};
  }
  if (path == "/") return asset_named("index.html", token);
  return asset_named(path.starts_with('/') ? path.substr(1) : "", token);
}

}  // namespace kernelcast::dashboard
