#include "simulator/plants.hpp"

#include <algorithm>

#include "simulator/description.hpp"
#include "simulator/records.hpp"

namespace kernelcast::simulator {
namespace {

enum class Way : std::uint8_t { from_client, to_client, from_worker, to_worker };

/// Makes a message go so many times.
struct Miscount {
  Plant plant;
  Way way;
  std::string_view message;
  int times;
};

constexpr std::array miscounts{
    Miscount{Plant::repeated_upload, Way::from_client, "Upload", 2},
    Miscount{Plant::repeated_define, Way::to_worker, "Define", 2},
    Miscount{Plant::repeated_result, Way::to_client, "Results", 2},
    Miscount{Plant::dropped_result, Way::from_worker, "Results", 0},
    Miscount{Plant::dropped_resumed, Way::from_client, "Resumed", 0},
    Miscount{Plant::dropped_free, Way::to_worker, "Free", 0},
    Miscount{Plant::dropped_offer, Way::from_client, "Offer", 0},
};

int times_of(Plant plant, Way way, const wire::Message& message) {
  const auto* found = std::ranges::find(miscounts, plant, &Miscount::plant);
  const bool applies =
      found != miscounts.end() && found->way == way && found->message == name_of(message);
  return applies ? found->times : 1;
}

void alter_head(Plant plant, Way way, wire::Message& message) {
  if (auto* head = std::get_if<wire::Tasks>(&message)) {
    if (plant == Plant::wrong_kernel && way == Way::to_worker) head->kernel = wire::KernelRef{1};
    if (plant == Plant::unearned_losses && way == Way::from_client) head->options.losses = 2;
  } else if (auto* welcome = std::get_if<wire::Welcome>(&message)) {
    if (plant == Plant::inflated_window) welcome->window_bytes *= 2;
  }
}

void forward_result(Plant plant, const wire::Results& head, wire::ResultRecord result,
                    wire::Outbox& outbox) {
  Buffer payload(result.payload);
  if (plant == Plant::altered_result && result.outcome == wire::Outcome::value) {
    payload.data()[payload.size() - 1] ^= std::byte{1};
  }
  result.payload = payload.span();
  outbox.add(head, result);
}

void forward(Plant plant, const wire::Received& received, wire::Outbox& outbox) {
  const auto& [message, records] = received;
  const auto tasks_under = [&](const auto& head) {
    for_each_task(records, [&](const wire::TaskRecord& task) { outbox.add(head, task); });
  };
  const auto ids_under = [&](const auto& head) {
    for_each_id(records, [&](wire::TaskId id) { outbox.add(head, id); });
  };
  if (records.empty()) return outbox.add(message);
  if (const auto* head = std::get_if<wire::Tasks>(&message)) return tasks_under(*head);
  if (const auto* head = std::get_if<wire::Returned>(&message)) return tasks_under(*head);
  if (const auto* head = std::get_if<wire::Cancel>(&message)) return ids_under(*head);
  if (const auto* head = std::get_if<wire::Free>(&message)) return ids_under(*head);
  if (const auto* head = std::get_if<wire::Hold>(&message)) return ids_under(*head);
  if (const auto* head = std::get_if<wire::Results>(&message)) {
    return for_each_result(records,
                           [&](const auto& one) { forward_result(plant, *head, one, outbox); });
  }
  if (plant != Plant::refused_redo) return tasks_under(std::get<wire::Redo>(message));
  for_each_task(records, [&](const auto& task) { outbox.add(wire::Cancel{}, task.task); });
}

}  // namespace

Bytes tamper(World& world, Bytes envelope, Side from, bool of_client) {
  const Plant plant = world.plant();
  if (plant == Plant::none) return envelope;
  Way way = of_client ? Way::to_client : Way::to_worker;
  if (from == Side::peer) way = of_client ? Way::from_client : Way::from_worker;
  wire::Outbox outbox;
  for_each_message(envelope, [&](wire::Received received) {
    alter_head(plant, way, received.message);
    for (int left = times_of(plant, way, received.message); left > 0; --left) {
      forward(plant, received, outbox);
    }
  });
  Buffer whole;
  for (const Buffer& part : outbox.take()) whole.append(part.span());
  return Bytes(std::move(whole));
}

}  // namespace kernelcast::simulator
