#include "worker/core.hpp"

#include "support/overloaded.hpp"

namespace kernelcast::worker {

Core::Core(const wire::WorkerHello& hello, Compilers& compilers, Storage& storage, Runners& runners)
    : runners_(runners),
      kernels_(compilers, outbox_),
      values_(storage, outbox_),
      slots_(hello.slots, runners, values_, outbox_) {
  outbox_.add(hello);
}

void Core::on_envelope(const Bytes& envelope, Time now) {
  for (ByteReader reader(envelope.span()); !reader.done() && phase_ != Phase::dismissed;) {
    const wire::Received received = wire::read_message(reader);
    std::visit(
        Overloaded{[&](const wire::Tasks& head) {
                     if (!kernels_.ready(head.kernel))
                       throw FormatError("a task's kernel is missing");
                     slots_.on_tasks(head, envelope.slice(received.records), now);
                   },
                   [&](const wire::Cancel& head) { slots_.on_cancel(head, received.records); },
                   [&](const wire::Define& definition) { kernels_.on_define(definition); },
                   [&](const wire::Forget& forget) {
                     kernels_.on_forget(forget.kernel);
                     runners_.let_go(forget.kernel);
                   },
                   [&](const wire::Unheld& unheld) { runners_.let_go(unheld.kernel); },
                   [&](const wire::Urge& urge) { kernels_.on_urge(urge.kernel); },
                   [&](const wire::Put& put) { values_.on_put(put); },
                   [&](const wire::Free& head) { values_.on_free(head, received.records); },
                   [&](const wire::Fetch& fetch) { values_.on_fetch(fetch); },
                   [&](const wire::Push& push) { values_.on_push(push.value, scheduler_); },
                   [&](const wire::Hash& hash) { values_.on_hash(hash.value); },
                   [&](const wire::Welcome& welcome) {
                     scheduler_ = welcome.location;
                     phase_ = Phase::working;
                   },
                   [&](const wire::Goodbye&) { phase_ = Phase::dismissed; },
                   [&](const auto& /*other*/) { wire::throw_unexpected(received.message); }},
        received.message);
  }
}

void Core::leave() {
  if (std::exchange(phase_, Phase::dismissed) != Phase::dismissed) outbox_.add(wire::Goodbye{});
}

}  // namespace kernelcast::worker
