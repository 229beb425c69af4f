#include "client/requests.hpp"

namespace kernelcast::detail {

void Requests::ask(wire::RequestId request, wire::Message question) {
  Open& open = open_[request];
  open.question = std::move(question);
  send_if_due(open);
}

void Requests::start_over() {
  for (auto& [request, open] : open_) open.sent = false;
}

void Requests::send_due() {
  for (auto& [request, open] : open_) send_if_due(open);
}

void Requests::send_if_due(Open& open) {
  if (!open.question || open.sent || !uplink_->connected()) return;
  // A scheduler that has restarted must first get the definition again.
  const auto* publish = std::get_if<wire::Publish>(&*open.question);
  if (publish != nullptr && offers_->is_unconfirmed(publish->identity.id)) return;
  open.sent = true;
  uplink_->send(*open.question);
}

bool Requests::on_reply(wire::RequestId request, wire::Message reply) {
  const auto entry = open_.find(request);
  if (entry == open_.end()) return false;
  entry->second = {.reply = std::move(reply)};
  return true;
}

std::optional<wire::Message> Requests::take_reply(wire::RequestId request) {
  const auto entry = open_.find(request);
  if (entry == open_.end() || !entry->second.reply) return std::nullopt;
  return std::move(open_.extract(entry).mapped().reply);
}

}  // namespace kernelcast::detail
