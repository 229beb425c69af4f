// How definitions reach the scheduler and its workers.
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;
using wire::KernelState;

TEST_CASE("clients that offer one definition at once upload it once") {
  SchedulerRig rig;
  const auto first = rig.add_client();
  const auto second = rig.add_client();
  rig.send(first, rig.offer_of("k"));
  rig.send(second, rig.offer_of("k"));
  rig.inbox(first).take<wire::Want>();
  CHECK(rig.inbox(second).empty());

  auto uploader = first;
  SECTION("by the first") {}
  SECTION("or by the next if the first is suspended") {
    REQUIRE(rig.core.wake_time() == rig.now + 5s);
    rig.now += 5s;
    rig.settle();
    rig.inbox(second).take<wire::Want>();
    CHECK_FALSE(rig.core.wake_time());
    uploader = second;
  }
  SECTION("or by the next if the first leaves") {
    rig.disconnect(first);
    rig.inbox(second).take<wire::Want>();
    uploader = second;
  }
  rig.send(uploader, SchedulerRig::upload_of("k"));
  rig.inbox(second).take<wire::Done>();
  CHECK(rig.core.status().kernels.at(0).uploads == 1);
}

TEST_CASE("an upload that doesn't hash to its ID is refused") {
  SchedulerRig rig;
  const auto client = rig.add_client();
  rig.send(client, rig.offer_of("k"));
  const wire::Upload forged{digest_of(bytes_of("k")), Bytes::copy_of(bytes_of("other"))};
  CHECK_THROWS_WITH(rig.send(client, envelope_with(forged)), Contains("has another ID"));
  rig.disconnect(client);
  CHECK(rig.core.status().kernels.empty());
}

TEST_CASE("a definition goes once to each worker whenever it joins") {
  SchedulerRig rig;
  const auto early = rig.add_worker();
  const auto client = rig.add_client();
  rig.define(client, "k");
  rig.define(rig.add_client(), "k");
  const auto late = rig.add_worker();
  for (const auto worker : {early, late}) {
    CHECK(text_of(rig.inbox(worker).take<wire::Define>().body.span()) == "k");
    CHECK(rig.inbox(worker).empty());
  }
}

TEST_CASE("a late worker gets the kernels with waiting tasks first") {
  SchedulerRig rig;
  const auto client = rig.add_client();
  const std::array kernels{rig.define(client, "a"), rig.define(client, "b")};
  const std::size_t needed = GENERATE(0U, 1U);
  rig.submit(client, kernels.at(needed), 1, 1);
  const auto worker = rig.add_worker();
  CHECK(rig.take_definitions(worker) == (needed == 0 ? "a" : "b"));
  CHECK(rig.inbox(worker).next_is<wire::Urge>());
}

TEST_CASE("a task waits for its kernel and the wait counts as compiling") {
  SchedulerRig rig;
  const auto worker = rig.add_worker();
  const auto client = rig.add_client();
  const auto kernel = rig.define(client, "k");
  rig.now += 1s;
  rig.submit(client, kernel, 1, 1);
  rig.now += 2s;
  rig.answer(worker);
  rig.finish(worker, client, rig.inbox(worker).take_tasks().at(0));
  const auto result = rig.inbox(client).take_results().at(0);
  CHECK(result.compile_s == 2);
  CHECK(result.queued_s == 0);
}

TEST_CASE("a task fails only when every worker declines and nobody compiles again") {
  SchedulerRig rig;
  const auto first = rig.add_worker();
  const auto second = rig.add_worker();
  const auto client = rig.add_client();
  const auto kernel = rig.define(client, "k");
  rig.submit(client, kernel, 1, 2);
  rig.answer(first, KernelState::declined);
  CHECK(rig.inbox(client).empty());

  SECTION("the last declines") { rig.answer(second, KernelState::declined); }
  SECTION("the last leaves") { rig.disconnect(second); }
  rig.submit(client, kernel, 3, 3);

  std::vector<wire::ResultRecord> results;
  while (!rig.inbox(client).empty()) {
    if (rig.inbox(client).next_is<wire::Capacity>()) rig.inbox(client).take<wire::Capacity>();
    for (const auto& result : rig.inbox(client).take_results()) results.push_back(result);
  }
  REQUIRE(ids_of(results) == Ids{1, 2, 3});
  const Failure failure = wire::decode_failure(results.back().payload);
  CHECK(failure.kind == FailureKind::compile);
  CHECK_THAT(failure.message, Contains("no such luck"));
  CHECK(rig.inbox(first).empty());
}

TEST_CASE("an interrupted compilation is tried again for the next task") {
  SchedulerRig rig;
  const auto worker = rig.add_worker();
  const auto client = rig.add_client();
  const auto kernel = rig.define(client, "k");
  rig.submit(client, kernel, 1, 1);
  rig.answer(worker, KernelState::interrupted);
  CHECK(rig.inbox(client).take_results().at(0).outcome == wire::Outcome::failure);

  rig.submit(client, kernel, 2, 2);
  rig.answer(worker);
  CHECK(ids_of(rig.inbox(worker).take_tasks()) == Ids{2});
}

TEST_CASE("a kernel is found by a prefix of its ID and tells if its labels conflict") {
  SchedulerRig rig;
  const auto client = rig.add_client();
  rig.define(client, "k");
  const std::string id = digest_of(bytes_of("k")).hex();
  const auto look_up = [&](const std::string& reference) -> Inbox& {
    rig.send(client, envelope_with(wire::Lookup{7, reference}));
    return rig.inbox(client);
  };

  const auto found = look_up(id.substr(0, 8)).take<wire::Found>();
  CHECK(text_of(found.body.span()) == "k");
  CHECK_FALSE(found.labels_conflict);
  CHECK_THAT(look_up(id.substr(0, 7)).take<wire::Refused>().failure.message, Contains("8 or more"));
  CHECK_THAT(look_up("00000000").take<wire::Refused>().failure.message,
             Contains("no kernel with the ID 00000000"));

  rig.send(rig.add_client(), rig.offer_of("k", 99));
  CHECK(look_up(id).take<wire::Found>().labels_conflict);
}
