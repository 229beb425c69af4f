#include "worker/core.hpp"

#include <algorithm>

#include "support/log.hpp"
#include "support/overloaded.hpp"
#include "wire/limits.hpp"

namespace kernelcast::worker {
namespace {

/// Well within what one message may list.
constexpr std::size_t most_remnants = 500'000;

bool brings_work(const wire::Message& message) {
  return std::holds_alternative<wire::Tasks>(message) ||
         std::holds_alternative<wire::Claim>(message) ||
         std::holds_alternative<wire::Define>(message);
}

}  // namespace

Core::Core(const wire::WorkerHello& hello, Compilers& compilers, Storage& storage, Runners& runners)
    : hello_(hello),
      spans_(hello.slots),
      kernels_(compilers, outbox_, spans_,
               [&runners](KernelRef kernel) { runners.let_go(kernel); }),
      values_(storage, outbox_),
      slots_(hello.slots, runners, values_, outbox_, spans_, pacer_) {
  outbox_.add(hello);
}

void Core::on_envelope(const Bytes& envelope, Time now) {
  for (ByteReader reader(envelope.span()); !reader.done() && phase_ != Phase::dismissed;) {
    const wire::Received received = wire::read_message(reader);
    if (phase_ != Phase::draining || !brings_work(received.message)) {
      on_message(received, envelope, now);
    }
  }
  // This needs no timer: kept kernels are in nobody's way while nothing comes.
  if (kernels_named_by_ && now >= *kernels_named_by_) {
    kernels_named_by_.reset();
    kernels_.let_go_of_unnamed();
  }
}

void Core::on_message(const wire::Received& received, const Bytes& envelope, Time now) {
  std::visit(
      Overloaded{[&](wire::Tasks head) {
                   const auto kernel = kernels_.find_ready(head.kernel);
                   if (!kernel) throw FormatError("a task's kernel is missing");
                   head.kernel = *kernel;
                   slots_.on_tasks(head, envelope.slice(received.records), now);
                 },
                 [&](const wire::Claim& claim) { slots_.on_claim(claim); },
                 [&](const wire::Cancel& head) { slots_.on_cancel(head, received.records); },
                 [&](const wire::Define& definition) { kernels_.on_define(definition); },
                 [&](const wire::Forget& forget) { kernels_.on_forget(forget.kernel); },
                 [&](const wire::Unheld& unheld) { kernels_.on_unheld(unheld.kernel); },
                 [&](const wire::Urge& urge) { kernels_.on_urge(urge.kernel); },
                 [&](const wire::Put& put) { values_.on_put(put); },
                 [&](const wire::Free& head) {
                   values_.on_free(head, received.records);
                   slots_.on_free(head, received.records);
                 },
                 [&](const wire::Fetch& fetch) { values_.on_fetch(fetch); },
                 [&](const wire::Push& push) {
                   if (!terms_) wire::throw_unexpected(received.message);
                   values_.on_push(push.value, terms_->location);
                 },
                 [&](const wire::Hash& hash) { values_.on_hash(hash.value); },
                 [&](const wire::StatusRequest& probe) { outbox_.add(wire::Done{probe.request}); },
                 [&](const wire::Welcome& welcome) { on_welcome(welcome, now); },
                 [&](const wire::Goodbye&) { phase_ = Phase::dismissed; },
                 [&](const auto& /*other*/) { wire::throw_unexpected(received.message); }},
      received.message);
}

void Core::on_welcome(const wire::Welcome& welcome, Time now) {
  terms_ = welcome;
  connected_ = true;
  spans_.start_over();
  kernels_named_by_ = now + wire::remnant_patience;
  if (phase_ == Phase::joining) phase_ = Phase::working;
}

void Core::start_over(Time /*now*/) {
  connected_ = false;
  outbox_.take();
  if (phase_ == Phase::draining) phase_ = Phase::dismissed;
  if (phase_ == Phase::dismissed) return;
  phase_ = Phase::joining;
  kernels_named_by_.reset();
  kernels_.start_over();

  ++hello_.generation;
  wire::WorkerHello hello = hello_;
  const std::vector<wire::Remnant> stored = values_.start_over();
  hello.remnants = slots_.start_over();
  std::ranges::copy(stored, std::back_inserter(hello.remnants));
  for (; hello.remnants.size() > most_remnants; hello.remnants.pop_back()) {
    const ValueId& name = hello.remnants.back().value;
    values_.on_free({name.client}, std::as_bytes(std::span(&name.task, 1)));
    slots_.on_free({name.client}, std::as_bytes(std::span(&name.task, 1)));
  }

  std::ranges::sort(hello.remnants, {}, &wire::Remnant::value);
  outbox_.add(std::move(hello));
  if (retiring_since_) outbox_.add(wire::Retire{});
  idle_since_.reset();
}

void Core::retire(Time now) {
  if (!terms_) return leave();
  if (retiring_since_ || phase_ > Phase::working) return;
  retiring_since_ = now;
  slots_.retire();
  outbox_.add(wire::Retire{});
}

std::optional<Time> Core::consider_leaving(Time now) {
  if (phase_ != Phase::working) return std::nullopt;
  if (!retiring_since_) {
    if (!patience_.idle) return std::nullopt;
    if (slots_.busy() || !values_.held().empty() || kernels_.compiling()) {
      return idle_since_ = std::nullopt;
    }
    idle_since_ = idle_since_.value_or(now);
    if (now < *idle_since_ + *patience_.idle) return *idle_since_ + *patience_.idle;
    log::info("leaving after {:g} s with nothing to do",
              std::chrono::duration<double>(*patience_.idle).count());
    retire(now);
  }
  if (slots_.busy()) {
    if (!patience_.hand_over) return std::nullopt;
    if (now < *retiring_since_ + *patience_.hand_over)
      return *retiring_since_ + *patience_.hand_over;
    if (!values_.any_large()) return std::nullopt;
    log::info("handing back the running tasks, so that there is time to hand over large values");
  }
  drain(now);
  return std::nullopt;
}

void Core::drain(Time /*now*/) {
  if (phase_ == Phase::joining) return leave();
  if (phase_ != Phase::working) return;
  phase_ = Phase::draining;
  slots_.drop_tasks();
  outbox_.add(wire::Drain{});
}

Core::Turn Core::conclude(Time now) {
  if (phase_ == Phase::dismissed) return {.sends = !outbox_.empty()};
  slots_.advance(now);
  std::optional<Time> due = consider_leaving(now);
  if (phase_ == Phase::working) values_.report_counts();
  const std::optional<Time> tells_of_task = slots_.log_running(now);
  due = earlier(earlier(due, slots_.deadline()), connected_ ? tells_of_task : std::nullopt);
  if (phase_ == Phase::working && !outbox_.empty()) {
    const auto until = pacer_.hold(slots_.stock(), outbox_.only_gathers_results(), now);
    if (until) return {.due = earlier(due, until)};
  }
  report_spans(now);
  return {!outbox_.empty(), due};
}

void Core::report_spans(Time now) {
  const wire::SpanList spans =
      spans_.take(now, [this](KernelRef number) { return kernels_.ref_of(number); });
  if (connected_ && !spans.records.empty()) outbox_.add(wire::Spans{wire::encode_spans(spans)});
}

void Core::leave() {
  if (std::exchange(phase_, Phase::dismissed) != Phase::dismissed) outbox_.add(wire::Goodbye{});
}

}  // namespace kernelcast::worker
