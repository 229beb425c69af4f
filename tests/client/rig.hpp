// The client's state machine, between a made-up scheduler and a carrier that only takes notes.
#pragma once

#include "client/core.hpp"
#include "client/remote_kernel.hpp"
#include "harness/letters.hpp"
#include "store/segments.hpp"

namespace kernelcast::testing {

inline detail::MapPlan plan_over(std::int64_t rows) {
  const Type int64 = Type::of(Kind::int64);
  Column column(int64);
  for (std::int64_t row = 0; row < rows; ++row)
    column.append({as_bytes(std::span(&row, 1)).data()});
  std::vector<detail::MapPlan::Argument> arguments;
  arguments.emplace_back(std::move(column));
  return {std::move(arguments), rows, {int64}};
}

inline detail::Call call_of(std::string_view arguments, std::span<const detail::Need> needs = {}) {
  return {{}, {Buffer(bytes_of(arguments))}, needs};
}

inline Ids named_by(const wire::TaskRecord& task) {
  Ids ids;
  for (ByteReader reader(task.references); !reader.done();) {
    ids.push_back(wire::TaskId{reader.get<wire::Reference>().task});
  }
  return ids;
}

struct NotingCarrier final : detail::Carrier {
  store::Blob write(std::size_t /*size_bytes*/,
                    const std::function<void(ByteSink&)>& fill) override {
    store::SegmentSink sink(pool);
    fill(sink);
    return sink.seal();
  }
  void push(wire::ValueId value, store::Blob blob, const wire::Location& /*to*/) override {
    last_pushed = text_of(blob.map().span());
    pushed.push_back(value.task);
  }
  void fetch(const wire::Fetch& order) override { fetched.push_back(order.value.task); }
  void drop(wire::ValueId value) override { dropped.push_back(value.task); }

  store::SegmentPool pool{0};
  Ids pushed;
  std::string last_pushed;
  Ids fetched;
  Ids dropped;
};

struct ClientRig {
  explicit ClientRig(const wire::Welcome& welcome = {wire::mebibyte, wire::mebibyte},
                     std::size_t max_lineage_bytes = wire::max_lineage_bytes)
      : core(wire::ClientId{1}, "host", carrier, max_lineage_bytes) {
    receive(welcome);
    inbox.take<wire::ClientHello>();
  }

  /// Also brings what the client has said into the inbox.
  template <class... Parts>
  void receive(const Parts&... parts) {
    core.on_envelope(envelope_with(parts...), {});
    inbox.deliver(core.outbox());
  }
  Inbox& said() {
    inbox.deliver(core.outbox());
    return inbox;
  }
  std::vector<wire::TaskRecord> sent() { return said().take_tasks(); }

  /// Leaves in the inbox what follows the new connection's Welcome.
  void reconnect() {
    core.start_over({});
    inbox.clear();
    welcome_again();
  }
  void welcome_again() {
    receive(wire::Welcome(core.terms().value()));
    inbox.take<wire::ClientHello>();
  }

  void submit(detail::Ticket& ticket, std::string_view arguments,
              const std::vector<detail::Need>& needs = {}) {
    detail::Call call = call_of(arguments, needs);
    core.submit(ticket, call, {});
  }
  detail::Packed large(std::size_t size_bytes) {
    return {{}, carrier.write(size_bytes, [&](ByteSink& sink) {
              sink.append(bytes_of(std::string(size_bytes, 'x')));
            })};
  }

  void answer(wire::TaskId task, wire::Outcome outcome, ByteSpan payload = {}) {
    receive(wire::Results{{}, "w"},
            wire::ResultRecord{.task = task, .outcome = outcome, .payload = payload});
  }
  void answer_inherited(wire::TaskId task, wire::TaskId input) {
    answer(task, wire::Outcome::inherited, as_bytes(std::span(&input, 1)));
  }
  /// Answers as a kernel that returns its argument would.
  void echo(const wire::TaskRecord& task) {
    answer(task.task, wire::Outcome::value, task.arguments);
  }

  NotingCarrier carrier;
  detail::Core core;
  detail::RemoteKernel kernel{nullptr, {.name = "k"}, wire::KernelRef{1}, false};
  Inbox inbox;
};

}  // namespace kernelcast::testing
