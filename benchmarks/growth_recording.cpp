#include "growth_recording.hpp"

#include <deque>
#include <queue>
#include <random>

#include <unistd.h>

#include "../tests/scheduler/pretended.hpp"
#include "comparison.hpp"
#include "growth.hpp"
#include "harness/letters.hpp"
#include "wire/spans.hpp"

namespace kernelcast::bench {
namespace {

using Event = Recording::Event;
using testing::envelope_with;
using wire::PeerId;

constexpr PeerId client_peer{0};
constexpr wire::ClientId client_id{1};
constexpr wire::KernelRef client_kernel{1};
constexpr std::chrono::microseconds round_trip(200);
/// As a real worker's.
constexpr double longest_batch_s = 1e-3;

struct Machine {
  /// Calls `receive(peer, envelope)` for all that the event makes it send.
  template <class Receive>
  void play(const Event& event, const Receive& receive) {
    core.on_envelope(event.peer, event.envelope, event.time);
    for (auto& [peer, outbox] : core.take_mail(event.time)) {
      for (const Buffer& envelope : outbox.take()) {
        mail_bytes += envelope.size();
        receive(peer, envelope.span());
      }
    }
  }

  testing::PretendedArchive archive;
  testing::PretendedStorage storage;
  scheduler::Core core{archive, storage};
  std::uint64_t mail_bytes = 0;
};

/// One client and many workers, reduced to the messages of a kernel that adds two integers.
class Simulation {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): runs should be alike.
  Simulation(std::size_t workers, const SimulatedLoad& load) : load_(load), workers_(workers + 1) {
    for (std::size_t number = 1; number <= workers; ++number) {
      play({now_, PeerId{number},
            envelope_with(wire::WorkerHello{.name = "node-" + std::to_string(100'000 + number),
                                            .slots = SimulatedLoad::slots,
                                            .instance = number})});
    }
    const Bytes body = Bytes::copy_of(bytes_of("add"));
    const Digest id = digest_of(body.span());
    play({now_, client_peer, envelope_with(wire::ClientHello{client_id})});
    play({now_, client_peer, envelope_with(wire::Offer{0, client_kernel, {id, "add"}})});
    play({now_, client_peer, envelope_with(wire::Upload{id, body})});
    while (!coming_.empty()) step();
  }

  /// Until so many more results have reached the client.
  void run(std::uint64_t results) {
    const auto wanted = static_cast<std::uint64_t>(load_.tasks_per_slot *
                                                   static_cast<double>(machine.core.state().slots));
    for (const std::uint64_t end = done + results; done < end; step()) {
      while (submitted_ - done < wanted) submit();
    }
  }

  Machine machine;
  std::vector<Event> events;
  std::uint64_t done = 0;

 private:
  struct Queued {
    wire::TaskId id;
    std::uint16_t attempt;
    std::uint64_t sum;
  };
  struct Worker {
    std::deque<Queued> queue;
    std::array<bool, SimulatedLoad::slots> busy{};
  };
  struct Coming : Event {
    std::optional<std::uint16_t> freed_slot;
    bool operator>(const Coming& other) const { return time > other.time; }
  };

  void submit() {
    wire::Outbox outbox;
    for (std::size_t count = 0; count < load_.tasks_per_submission; ++count) {
      const std::array<std::uint64_t, 2> terms{++submitted_, 1};
      outbox.add(
          wire::Tasks{.kernel = client_kernel},
          wire::TaskRecord{.task = submitted_, .arguments = std::as_bytes(std::span(terms))});
    }
    play({now_, client_peer, testing::envelopes_of(outbox).at(0)});
  }

  void step() {
    verify(!coming_.empty(), "the simulation");
    const Coming next = coming_.top();
    coming_.pop();
    now_ = next.time;
    if (next.freed_slot) start_batch(next.peer, *next.freed_slot, now_);
    play(next);
  }

  void play(const Event& event) {
    machine.play(events.emplace_back(event), [this](PeerId peer, ByteSpan envelope) {
      for (ByteReader reader(envelope); !reader.done();) {
        const auto [message, records] = wire::read_message(reader);
        if (std::holds_alternative<wire::Results>(message)) on_results(records);
        if (std::holds_alternative<wire::Tasks>(message)) on_tasks(peer, records);
        if (const auto* define = std::get_if<wire::Define>(&message)) {
          kernel_ = define->kernel;
          coming_.push({{now_ + round_trip, peer,
                         envelope_with(wire::KernelReport{kernel_, wire::KernelState::ready})}});
        }
      }
    });
  }

  void on_results(ByteSpan records) {
    for (ByteReader reader(records); !reader.done(); ++done) {
      const wire::ResultRecord result = wire::read_result(reader);
      verify(ByteReader(result.payload).get<std::uint64_t>() == result.task + 1, "add");
    }
  }

  void on_tasks(PeerId peer, ByteSpan records) {
    Worker& worker = workers_.at(static_cast<std::size_t>(peer));
    for (ByteReader reader(records); !reader.done();) {
      const wire::TaskRecord task = wire::read_task(reader);
      const auto terms = ByteReader(task.arguments).get<std::array<std::uint64_t, 2>>();
      worker.queue.push_back({task.task, task.attempt, terms[0] + terms[1]});
    }
    for (std::uint16_t slot = 0; slot < SimulatedLoad::slots; ++slot) {
      if (!worker.busy.at(slot)) start_batch(peer, slot, now_ + round_trip);
    }
  }

  void start_batch(PeerId peer, std::uint16_t slot, Time start) {
    Worker& worker = workers_.at(static_cast<std::size_t>(peer));
    worker.busy.at(slot) = !worker.queue.empty();
    if (worker.queue.empty()) return;
    wire::Outbox outbox;
    wire::SpanRecord span{.first_task = worker.queue.front().id, .kernel = kernel_, .slot = slot};
    const auto most = static_cast<std::uint32_t>(std::max(longest_batch_s / load_.task_s, 1.0));
    for (; span.tasks < most && !worker.queue.empty(); ++span.tasks, worker.queue.pop_front()) {
      const Queued& task = worker.queue.front();
      // Lengths vary, or else the workers would report in the order that memory has them in.
      const auto run_s = static_cast<float>(load_.task_s * spread_(random_));
      outbox.add(wire::Results{client_id},
                 wire::ResultRecord{.task = task.id,
                                    .attempt = task.attempt,
                                    .run_s = run_s,
                                    .payload = std::as_bytes(std::span(&task.sum, 1))});
      span.run_s += run_s;
    }
    span.rows = span.tasks;
    span.ago_ns = span.length_ns = static_cast<std::uint64_t>(1e9 * span.run_s);
    const Time end = start + std::chrono::nanoseconds(+span.length_ns);
    const auto end_ns = static_cast<std::uint64_t>((end - Time()) / std::chrono::nanoseconds(1));
    outbox.add(wire::Spans{wire::encode_spans({end_ns, {span}})});
    coming_.push({{end, peer, testing::envelopes_of(outbox).at(0)}, slot});
  }

  SimulatedLoad load_;
  std::vector<Worker> workers_;  ///< By peer.
  std::priority_queue<Coming, std::vector<Coming>, std::greater<>> coming_;
  Time now_;
  wire::KernelRef kernel_{};
  std::uint64_t submitted_ = 0;
  std::minstd_rand random_;
  std::uniform_real_distribution<double> spread_{0.5, 1.5};
};

}  // namespace

Recording::Recording(std::size_t workers, const SimulatedLoad& load) {
  Simulation simulation(workers, load);
  // Until the queues have filled, and the first tasks in them have been replaced.
  const auto slots = static_cast<double>(workers * SimulatedLoad::slots);
  simulation.run(static_cast<std::uint64_t>(std::max(load.tasks_per_slot, 2.0) * slots));
  first_timed_ = simulation.events.size();
  const std::uint64_t untimed_tasks = simulation.done;
  simulation.run(load.timed_tasks);
  timed_tasks_ = simulation.done - untimed_tasks;
  mail_bytes_ = simulation.machine.mail_bytes;

  // A real scheduler's envelopes have just been written. Laid end to end, these are as quick to
  // read.
  Buffer all;
  for (const Event& event : simulation.events) all.append(event.envelope.span());
  const Bytes tape(std::move(all));
  events_ = std::move(simulation.events);
  for (ByteReader reader(tape.span()); Event& event : events_) {
    event.envelope = tape.slice(reader.take(event.envelope.size()));
  }
}

double Recording::seconds_per_task() const {
  Machine machine;
  const auto play = [&](std::span<const Event> events) {
    for (const Event& event : events) machine.play(event, [](PeerId, ByteSpan) {});
    return cpu_seconds_of(::getpid());
  };
  const double before_s = play(std::span(events_).first(first_timed_));
  const double after_s = play(std::span(events_).subspan(first_timed_));
  verify(machine.mail_bytes == mail_bytes_, "the replay");
  return (after_s - before_s) / static_cast<double>(timed_tasks_);
}

double Recording::tasks_per_envelope() const {
  return static_cast<double>(timed_tasks_) / static_cast<double>(events_.size() - first_timed_);
}

}  // namespace kernelcast::bench
