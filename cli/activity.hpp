// Asks the scheduler what the cluster is doing and has done.
#pragma once

#include "client/session.hpp"
#include "wire/activity.hpp"

namespace kernelcast::cli {

inline wire::activity::Report ask_activity(detail::Session& session,
                                           const wire::activity::Query& query) {
  const auto reply = session.registry().engine().ask<wire::ActivityReply>(
      wire::ActivityRequest{.body = wire::activity::encode(query)});
  return wire::activity::decode_report(reply.body.span());
}

}  // namespace kernelcast::cli
