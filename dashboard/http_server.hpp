// A small, bounded HTTP server that only answers GET and HEAD. It keeps Beast out of every header.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "wire/address.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace kernelcast::dashboard {

/// One more closes the connection that has longest gone without a successful request.
constexpr std::size_t most_connections = 64;
/// Browsers send the cookies of every other server on the same host.
constexpr std::size_t most_header_bytes = std::size_t{32} * 1024;
/// For a whole request to arrive, and for a whole response to leave.
constexpr std::chrono::seconds patience{20};

struct Request {
  std::string target;  ///< The path and the query, not decoded.
  std::string authorization;
};

struct Response {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;

  static Response text(unsigned status, const std::string& line) {
    return {.status = status, .body = line + "\n"};
  }
};

/// To be called once, on the server's thread.
using Respond = std::function<void(Response response)>;

/// Belongs to the thread that runs `io`, which must have stopped before this is destroyed.
class HttpServer {
 public:
  using Handler = std::function<void(const Request& request, Respond respond)>;

  /// `address` is numeric. Throws an ArgumentError if it can't listen there.
  HttpServer(boost::asio::io_context& io, const wire::TcpAddress& address, Handler handler);
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] bool is_on_loopback() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernelcast::dashboard
