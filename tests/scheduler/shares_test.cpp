// How the slots' time is divided among clients, and among one client's tasks.
#include <deque>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

/// One worker that runs its tasks in the order in which they come, for clients that always have
/// more. Each client's tasks are of one length.
class Contest {
 public:
  Contest(std::uint32_t slots, const std::vector<double>& lengths_s)
      : slots_(slots), worker_(rig_.add_worker(slots)) {
    for (const double length_s : lengths_s) {
      const wire::PeerId peer = rig_.add_client();
      const auto kernel = rig_.define(peer, std::to_string(clients_.size()));
      rig_.answer(worker_);
      clients_.push_back({peer, kernel, length_s});
    }
    for (std::size_t index = 0; index < clients_.size(); ++index) {
      for (int count = 0; count < 40; ++count) submit(index);
    }
  }

  /// Each client's part of all the time that was spent.
  std::vector<double> run_for(double time_s) {
    std::vector<double> parts(clients_.size());
    for (double now_s = 0; now_s < time_s;) {
      start_tasks(now_s);
      const auto ended = running_.extract(running_.begin());
      now_s = ended.key();
      const std::size_t index = ended.mapped().task / ids_each;
      const Client& client = clients_[index];
      parts[index] += client.length_s / (time_s * slots_);
      rig_.finish(worker_, client.peer, ended.mapped(), static_cast<float>(client.length_s));
      submit(index);
    }
    return parts;
  }

 private:
  static constexpr wire::TaskId ids_each = 1'000'000;

  struct Client {
    wire::PeerId peer;
    wire::KernelRef kernel;
    double length_s;
    wire::TaskId submitted = 0;
  };

  void submit(std::size_t index) {
    Client& client = clients_[index];
    const wire::TaskId id = (index * ids_each) + client.submitted++;
    rig_.submit(client.peer, client.kernel, id, id);
  }

  void start_tasks(double now_s) {
    for (Inbox& inbox = rig_.inbox(worker_); !inbox.empty();) {
      for (const wire::TaskRecord& task : inbox.take_tasks()) queue_.push_back(task);
    }
    for (; running_.size() < slots_ && !queue_.empty(); queue_.pop_front()) {
      running_.emplace(now_s + clients_[queue_.front().task / ids_each].length_s, queue_.front());
    }
  }

  SchedulerRig rig_;
  std::uint32_t slots_;
  wire::PeerId worker_;
  std::vector<Client> clients_;
  std::deque<wire::TaskRecord> queue_;
  std::multimap<double, wire::TaskRecord> running_;  ///< By when they end.
};

}  // namespace

TEST_CASE("clients get equal shares of the time however long their tasks are") {
  const std::uint32_t slots = GENERATE(1U, 2U, 3U, 8U);
  const auto [lengths_s, time_s] = GENERATE(table<std::vector<double>, double>(
      {{{60, 60}, 1200}, {{60, 2}, 1800}, {{0.03, 1e-3}, 1}, {{60, 10, 3}, 1800}}));
  CAPTURE(slots, lengths_s);
  for (const double part : Contest(slots, lengths_s).run_for(time_s)) {
    CHECK(part == Approx(1.0 / static_cast<double>(lengths_s.size())).margin(0.1));
  }
}

TEST_CASE("tasks of a few milliseconds divide a slot's queue only roughly") {
  const std::uint32_t slots = GENERATE(1U, 2U, 8U);
  const auto lengths_s = GENERATE(std::vector{1.5e-3, 3e-4}, std::vector{3e-3, 8e-4});
  CAPTURE(slots, lengths_s);
  for (const double part : Contest(slots, lengths_s).run_for(0.2)) CHECK(part > 0.25);
}

TEST_CASE("priority orders a client's tasks across kernels and gains nothing over other clients") {
  SchedulerRig rig;
  const auto worker = rig.add_worker();
  const auto first = rig.add_client();
  const auto second = rig.add_client();
  const std::array kernels{rig.define(first, "a"), rig.define(first, "b"), rig.define(second, "c")};
  rig.submit(first, kernels[0], 1, 2, {.priority = 5});
  rig.submit(first, kernels[1], 3, 4, {.priority = 9});
  rig.submit(second, kernels[2], 11, 14, {.priority = -1});
  std::vector<wire::KernelRef> defined;
  for (Inbox& inbox = rig.inbox(worker); !inbox.empty();) {
    if (inbox.next_is<wire::Define>()) {
      defined.push_back(inbox.take<wire::Define>().kernel);
    } else {
      inbox.take<wire::Urge>();
    }
  }
  for (const auto kernel : defined) {
    rig.core.on_envelope(
        worker, envelope_with(wire::KernelReport{kernel, wire::KernelState::ready}), rig.now);
  }
  rig.settle();
  Ids order;
  while (order.size() < 7) {
    const auto task = rig.inbox(worker).take_tasks().at(0);
    order.push_back(task.task);
    rig.finish(worker, task.task < 10 ? first : second, task);
  }
  CHECK(order == Ids{3, 11, 4, 12, 1, 13, 2});
}
