// The scheduler's keeper of detached jobs, as the commands ask it.
#pragma once

#include <string>

#include "client/session.hpp"
#include "job_format/requests.hpp"

namespace kernelcast::cli {

/// Calls wait while the session reconnects, and throw a refusal.
class JobService {
 public:
  explicit JobService(detail::Session& session) : session_(session) {}

  jobs::Reply ask(const jobs::Request& request) const {
    const auto reply = session_.registry().engine().ask<wire::JobReply>(
        wire::JobRequest{.body = jobs::encode(request)});
    return jobs::decode_reply(reply.body.span());
  }

  [[nodiscard]] jobs::Summary summary(const std::string& job) const {
    return ask(jobs::List{job}).jobs.at(0);
  }

  [[nodiscard]] jobs::Reader reader() const {
    return [this](const jobs::Read& read) { return ask(read).parts; };
  }

  [[nodiscard]] detail::Session& session() const { return session_; }

 private:
  detail::Session& session_;
};

}  // namespace kernelcast::cli
