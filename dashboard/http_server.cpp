#include "dashboard/http_server.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/core.h>

#include "support/failure.hpp"
#include "support/time.hpp"

namespace kernelcast::dashboard {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

/// Lives as long as an operation or a `Respond` refers to it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, const HttpServer::Handler& handler)
      : socket_(std::move(socket)), deadline_(socket_.get_executor()), handler_(handler) {}

  void read() {
    parser_.emplace();
    parser_->header_limit(most_header_bytes);
    set_deadline();
    http::async_read_header(
        socket_, buffer_, *parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->on_read(error); });
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  /// The least is the first to be closed: those that never got an answer of 200, then the idlest.
  [[nodiscard]] std::pair<bool, Time> standing() const { return {served_, last_active_}; }

 private:
  void set_deadline() {
    deadline_.expires_after(patience);
    deadline_.async_wait([weak = weak_from_this()](error_code error) {
      if (const auto self = weak.lock(); self && !error) self->close();
    });
  }

  void on_read(error_code error) {
    keep_alive_ = false;
    only_head_ = false;
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return write(Response::text(431, "The request's header is too long."));
    }
    if (error == http::error::end_of_stream || !socket_.is_open()) return;
    if (error) return write(Response::text(400, "That is no HTTP request that this server takes."));

    const auto& request = parser_->get();
    only_head_ = request.method() == http::verb::head;
    if (!only_head_ && request.method() != http::verb::get) {
      return write(Response::text(405, "The dashboard is read-only: use GET or HEAD."));
    }
    if (!parser_->is_done()) return write(Response::text(400, "A request must have no body."));
    keep_alive_ = request.keep_alive();
    handler_({std::string(request.target()), std::string(request[http::field::authorization])},
             [self = shared_from_this()](Response response) { self->write(std::move(response)); });
  }

  void write(Response response) {
    if (response.status == 200) {
      served_ = true;
      last_active_ = Clock::now();
    } else {
      keep_alive_ = false;
    }
    prepare(std::move(response));
    set_deadline();
    http::async_write(socket_, message_,
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->message_ = {};
                        if (error) return;
                        self->keep_alive_ ? self->read() : self->finish();
                      });
  }

  void prepare(Response response) {
    message_.result(response.status);
    message_.keep_alive(keep_alive_);
    message_.content_length(response.body.size());
    if (!only_head_) message_.body() = std::move(response.body);
    message_.set(http::field::content_type, response.content_type);
    message_.set(http::field::cache_control, "no-store");
    message_.set("Content-Security-Policy", content_policy);
    message_.set("Cross-Origin-Resource-Policy", "same-origin");
    message_.set("Referrer-Policy", "no-referrer");
    message_.set("X-Content-Type-Options", "nosniff");
    if (response.status == 401) message_.set(http::field::www_authenticate, "Bearer");
    if (response.status == 405) message_.set(http::field::allow, "GET, HEAD");
  }

  void finish() {
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_send, ignored);  // NOLINT(bugprone-unused-return-value)
    discard_input(4 * most_header_bytes);
  }

  /// Closing a socket with unread input resets it, and the client may then lose the response.
  void discard_input(std::size_t most_bytes) {
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(4096), [self = shared_from_this(), most_bytes](
                                                       error_code error, std::size_t size_bytes) {
      if (!error && size_bytes < most_bytes) self->discard_input(most_bytes - size_bytes);
    });
  }

  tcp::socket socket_;
  asio::steady_timer deadline_;
  const HttpServer::Handler& handler_;
  boost::beast::flat_buffer buffer_{2 * most_header_bytes};
  std::optional<http::request_parser<http::empty_body>> parser_;
  http::response<http::string_body> message_;
  bool keep_alive_ = false;
  bool only_head_ = false;
  bool served_ = false;
  Time last_active_ = Clock::now();
};

}  // namespace

class HttpServer::Implementation {
 public:
  Implementation(asio::io_context& io, const tcp::endpoint& endpoint, Handler handler)
      : acceptor_(io, endpoint), pause_(io), handler_(std::move(handler)) {
    accept();
  }

  [[nodiscard]] tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        // Such as for want of descriptors, which trying again at once would not mend.
        pause_.expires_after(std::chrono::milliseconds(100));
        pause_.async_wait([this](error_code /*error*/) { accept(); });
        return;
      }
      socket.set_option(tcp::no_delay(true), error);  // NOLINT(bugprone-unused-return-value)
      make_room();
      const auto connection = std::make_shared<Connection>(std::move(socket), handler_);
      connections_.push_back(connection);
      connection->read();
      accept();
    });
  }

  /// To refuse newcomers instead would let anyone lock the dashboard with silent connections.
  void make_room() {
    std::erase_if(connections_, [](const auto& one) { return one.expired(); });
    if (connections_.size() < most_connections) return;
    const auto least = std::ranges::min_element(
        connections_, {}, [](const auto& one) { return one.lock()->standing(); });
    least->lock()->close();
    connections_.erase(least);
  }

  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  Handler handler_;
  std::vector<std::weak_ptr<Connection>> connections_;
};

HttpServer::HttpServer(asio::io_context& io, const wire::TcpAddress& address, Handler handler) {
  try {
    implementation_ = std::make_unique<Implementation>(
        io, tcp::endpoint(asio::ip::make_address(address.host), address.port), std::move(handler));
  } catch (const boost::system::system_error& error) {
    throw ArgumentError(
        fmt::format("can't serve the dashboard on port {} of {}: {}; give --http another address",
                    address.port, address.host, error.code().message()));
  }
}

HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return implementation_->endpoint().port(); }

bool HttpServer::is_on_loopback() const {
  return implementation_->endpoint().address().is_loopback();
}

}  // namespace kernelcast::dashboard
