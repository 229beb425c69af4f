#include "dashboard/dashboard.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>
#include <pthread.h>

#include "dashboard/http_server.hpp"
#include "dashboard/routes.hpp"
#include "dashboard/token.hpp"
#include "support/bounded_read.hpp"
#include "support/failure.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/log.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::dashboard {
namespace {

using scheduler::Monitor;

/// After each report, the next waits this many times as long as the scheduler's thread took over
/// it. So however many ask, and however often, they take 2% of that thread at the most.
constexpr double rest_per_cost = 50;
constexpr double least_rest_s = 0.01;
/// That thread may have been suspended meanwhile, which was no cost.
constexpr double most_rest_s = 1;

wire::TcpAddress parse_address(std::string_view text) {
  const std::string_view port = text.starts_with(':') ? text.substr(1) : text;
  const bool has_host = port.find_first_not_of("0123456789") != std::string_view::npos;
  try {
    return wire::TcpAddress::parse(has_host ? std::string(text)
                                            : fmt::format("127.0.0.1:{}", port));
  } catch (const ArgumentError&) {
    throw ArgumentError(fmt::format(
        "--http is '{}', but must be PORT or HOST:PORT, such as 8787 or [::1]:8787, with a port up "
        "to 65535",
        text));
  }
}

/// The port of the link that the last run left, or 0.
std::uint16_t former_port(const std::filesystem::path& link_file) {
  std::uint16_t port = 0;
  try {
    const Buffer bytes = read_file_within(link_file, 4096);
    const std::string_view link = text_of(bytes.span());
    const std::string_view rest = link.substr(link.rfind(':') + 1);
    std::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), port);
  } catch (const Error&) {
    return 0;
  }
  return port;
}

class Dashboard final : public Monitor {
 public:
  Dashboard(const wire::TcpAddress& address, Surroundings surroundings)
      : surroundings_(std::move(surroundings)), token_(surroundings_.token_file) {
    listen(address);
    replace_file(surroundings_.link_file, bytes_of(link_ + "\n"), 0600);
    thread_ = std::thread([this] { run(); });
    ::pthread_setname_np(thread_.native_handle(), "dashboard");
  }

  ~Dashboard() override {
    io_.stop();
    thread_.join();
  }

  [[nodiscard]] const std::string& link() const override { return link_; }

 private:
  struct Waiting {
    Inquiry inquiry;
    Respond respond;
  };

  void listen(const wire::TcpAddress& address) {
    const wire::TcpAddress numeric = resolve(address);
    const auto listen_on = [&](std::uint16_t port) {
      server_.emplace(io_, wire::TcpAddress{numeric.host, port},
                      [this](const Request& request, Respond respond) {
                        on_request(request, std::move(respond));
                      });
    };
    // An open page and a saved link then outlast a restart.
    if (address.port == 0) {
      try {
        listen_on(former_port(surroundings_.link_file));
      } catch (const ArgumentError& error) {
        log::debug("{}", error.what());
      }
    }
    if (!server_) listen_on(address.port);

    const wire::TcpAddress shown{numeric.is_wildcard() ? host_name() : address.host,
                                 server_->port()};
    link_ =
        fmt::format("http{}/?token={}", shown.url().substr(shown.url().find(':')), token_.text());
    if (!server_->is_on_loopback()) {
      log::warning(
          "the dashboard is plain HTTP, so whoever can watch the network can read it and its "
          "token; with --http {} and an SSH tunnel it stays private",
          shown.port);
    }
  }

  static wire::TcpAddress resolve(const wire::TcpAddress& address) {
    try {
      return wire::resolve(address).front();
    } catch (const ClusterError& error) {
      throw ArgumentError(fmt::format("--http: {}", error.what()));
    }
  }

  void run() {
    while (!io_.stopped()) {
      try {
        io_.run();
      } catch (const std::exception& error) {
        log::warning("the dashboard dropped a request: {}", error.what());
      }
    }
  }

  void on_request(const Request& request, Respond respond) {
    std::visit(Overloaded{[&](const Response& response) { respond(response); },
                          [&](const Inquiry& inquiry) { enqueue({inquiry, std::move(respond)}); }},
               route(request, token_));
  }

  void enqueue(Waiting waiting) {
    if (waiting_.size() >= most_connections / 2) {
      return waiting.respond(Response::text(503, "Too many requests are waiting: try again."));
    }
    waiting_.push_back(std::move(waiting));
    if (!busy_) ask_next();
  }

  void ask_next() {
    busy_ = !waiting_.empty();
    if (!busy_) return;
    surroundings_.ask(
        waiting_.front().inquiry.query, [this](wire::activity::Report report, double cost_s) {
          boost::asio::post(
              io_, [this, report = std::move(report), cost_s] { on_report(report, cost_s); });
        });
  }

  void on_report(const wire::activity::Report& report, double cost_s) {
    const Waiting first = std::move(waiting_.front());
    waiting_.pop_front();
    const std::chrono::duration<double> rest(
        std::clamp(rest_per_cost * cost_s, least_rest_s, most_rest_s));
    rest_.expires_after(std::chrono::ceil<std::chrono::microseconds>(rest));
    rest_.async_wait([this](boost::system::error_code /*error*/) { ask_next(); });
    first.respond(
        {.content_type = first.inquiry.content_type, .body = first.inquiry.render(report)});
  }

  Surroundings surroundings_;
  Token token_;
  std::string link_;
  boost::asio::io_context io_{1};
  boost::asio::steady_timer rest_{io_};
  std::optional<HttpServer> server_;
  std::deque<Waiting> waiting_;
  bool busy_ = false;  ///< A report is being made, or the rest after one isn't over.
  std::thread thread_;
};

}  // namespace

Monitor::Opener opener(std::string_view address) {
  return [parsed = parse_address(address)](Monitor::Surroundings surroundings) {
    return std::make_unique<Dashboard>(parsed, std::move(surroundings));
  };
}

}  // namespace kernelcast::dashboard
