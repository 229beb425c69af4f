// How long the scheduler and its workers keep definitions.
#include <set>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

Inbox& publish(SchedulerRig& rig, wire::PeerId client, const std::string& name,
               std::string_view body, std::uint64_t names = 0) {
  rig.send(client, envelope_with(wire::Publish{5, name, SchedulerRig::identity_of(body, names)}));
  return rig.inbox(client);
}

}  // namespace

TEST_CASE("a definition that nobody holds isn't sent to new workers and then expires") {
  SchedulerRig rig;
  const auto early = rig.add_worker();
  const auto client = rig.add_client();
  const auto other = rig.add_client();
  const auto kernel = rig.define(client, "a");
  rig.define(other, "a");
  rig.define(client, "b");
  CHECK(rig.take_definitions(early) == "ab");
  rig.release(client, kernel);
  CHECK(rig.take_definitions(rig.add_worker()) == "ba");
  rig.disconnect(other);
  const auto late = rig.add_worker();
  CHECK(rig.take_definitions(late) == "b");

  SECTION("unless it is held again in time") {
    rig.now += 9min;
    rig.define(client, "a");
    CHECK(rig.take_definitions(late) == "a");
    rig.now += 60min;
    rig.settle();
    CHECK(rig.inbox(early).empty());
    CHECK(rig.core.status().kernels.size() == 2);
    for (const auto& each : rig.core.status().kernels) CHECK(each.uploads == 1);
  }
  SECTION("everywhere") {
    rig.now += 10min;
    rig.settle();
    rig.inbox(early).take<wire::Forget>();
    CHECK(rig.inbox(late).empty());
    REQUIRE(rig.core.status().kernels.size() == 1);
    CHECK(rig.core.status().kernels[0].name == "b");
  }
}

TEST_CASE("of too many unheld definitions the oldest go but none with a task") {
  SchedulerRig rig(
      GENERATE(scheduler::Limits{.unheld_kernels = 2}, scheduler::Limits{.unheld_bytes = 2}));
  const auto client = rig.add_client();
  const auto busy = rig.define(client, "z");
  rig.submit(client, busy, 1, 1);
  rig.release(client, busy);
  for (const char* body : {"a", "b", "c", "d"}) rig.release(client, rig.define(client, body));
  std::set<std::string> kept;
  for (const auto& kernel : rig.core.status().kernels) kept.insert(kernel.name);
  CHECK(kept == std::set<std::string>{"c", "d", "z"});
}

TEST_CASE("workers keep the kernels used last and get another back for its next task") {
  SchedulerRig rig({.resident_kernels = 2});
  const auto worker = rig.add_worker();
  const auto client = rig.add_client();
  const auto a = rig.define(client, "a");
  rig.answer(worker);
  const auto b = rig.define(client, "b");
  const auto b_at_worker = rig.inbox(worker).take<wire::Define>().kernel;
  rig.teach(worker, client, a, 1);

  rig.define(client, "c");
  CHECK(rig.inbox(worker).take<wire::Forget>().kernel == b_at_worker);
  rig.answer(worker);
  rig.submit(client, b, 1, 1);
  rig.inbox(worker).take<wire::Forget>();
  // A report on the copy that it was told to forget is no licence to send tasks.
  rig.send(worker, envelope_with(wire::KernelReport{b_at_worker, wire::KernelState::ready}));
  rig.answer(worker);
  CHECK(ids_of(rig.inbox(worker).take_tasks()) == Ids{1});
}

TEST_CASE("tasks may follow an offer before its upload") {
  SchedulerRig rig;
  const auto worker = rig.add_worker();
  const auto client = rig.add_client();
  rig.send(client, rig.offer_of("k"));
  rig.submit(client, rig.last_ref, 1, 1);
  CHECK(rig.inbox(worker).empty());
  rig.send(client, SchedulerRig::upload_of("k"));
  rig.answer(worker);
  CHECK(ids_of(rig.inbox(worker).take_tasks()) == Ids{1});
}

TEST_CASE("a name holds its kernel with its own labels until it is given to another") {
  SchedulerRig rig({.unheld_kernels = 0});
  const auto client = rig.add_client();
  const auto first = rig.define(client, "a");
  publish(rig, client, "model", "a", 7).take<wire::Done>();
  rig.release(client, first);
  CHECK(rig.take_definitions(rig.add_worker()) == "a");
  rig.send(client, envelope_with(wire::Lookup{1, "model"}));
  const auto found = rig.inbox(client).take<wire::Found>();
  CHECK(text_of(found.labels.span()) == "7");
  CHECK_FALSE(found.labels_conflict);

  rig.define(client, "b");
  rig.archive.full = true;
  CHECK_THAT(publish(rig, client, "model", "b").take<wire::Refused>().failure.message,
             Contains("full"));
  CHECK(rig.core.status().kernels.size() == 2);
  rig.archive.full = false;
  publish(rig, client, "../model", "b").take<wire::Refused>();
  publish(rig, client, "model", "b").take<wire::Done>();
  CHECK(rig.core.status().kernels.size() == 1);
  CHECK(rig.archive.saved.size() == 2);
}
