// The parts of the public Client that aren't templates.
#include <kernelcast/client.hpp>

#include "client/session.hpp"

namespace kernelcast {
namespace {

using detail::Session;

std::unique_ptr<Session> default_session() {
  const auto file = detail::cluster_from_environment();
  return file ? Session::connect(*file) : Session::embedded({});
}

}  // namespace

Client::Client() : Client(default_session()) {}
Client::Client(const ClusterOptions& options) : Client(Session::embedded(options)) {}
Client::Client(std::unique_ptr<Session> session) : session_(std::move(session)) {}

Client Client::connect(const std::filesystem::path& cluster_file, const ConnectOptions& options) {
  return Client(Session::connect(cluster_file, detail::wait_plainly, options));
}

Client::Client(Client&& other) noexcept = default;
Client& Client::operator=(Client&& other) noexcept = default;
Client::~Client() = default;

Status Client::status() const { return session().status(); }

Session& Client::session() const {
  if (!session_) throw Error("this client was moved from");
  return *session_;
}

}  // namespace kernelcast
