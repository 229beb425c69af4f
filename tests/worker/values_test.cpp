// The worker's decisions about values, with pretended runners and storage.
#include <catch2/catch.hpp>

#include "rig.hpp"
#include "store/memo.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::worker;
using wire::Outcome;

TEST_CASE("a batch lists a value once however many of its tasks name it") {
  Rig rig;
  rig.put(1, "rates");
  rig.bring(2);
  rig.submit_graph({{3, {1, 2}}, {4, {2, 2}}, {5, {1}}});
  const Batch& batch = rig.runners[0].given;
  REQUIRE(batch.inputs.size() == 2);
  CHECK(text_of(batch.inputs[0].content.span()) == "rates");
  CHECK(batch.inputs[1].place == Place::shelf);
  CHECK(batch.uses == std::vector<std::uint32_t>{0, 1, 1, 1, 0});
}

TEST_CASE("a batch has only so many large values unless one task needs them") {
  Rig rig;
  Ids all;
  std::map<wire::TaskId, Ids> each;
  for (wire::TaskId blob = 1; blob <= max_batch_blobs + 8; ++blob) {
    rig.bring(all.emplace_back(blob));
    each[100 + blob] = {blob};
  }
  rig.submit_graph(each);
  CHECK(rig.runners[0].batch.size() == max_batch_blobs);
  rig.complete(0);
  rig.complete(0);
  rig.submit_graph({{200, all}});
  CHECK(rig.runners[0].given.inputs.size() == all.size());
}

TEST_CASE("a large result stays until its Free and is counted before it is announced") {
  Rig rig;
  rig.endings[1] = stored();
  rig.submit(1, 1);
  rig.complete(0);
  CHECK(rig.inbox.take<wire::DepotReport>().counts.memory_bytes == wire::mebibyte);
  const auto result = rig.inbox.take_results().at(0);
  CHECK(result.outcome == Outcome::stored);
  CHECK_FALSE(result.kept);
  CHECK(rig.storage.shelf == std::set<wire::TaskId>{1});
  rig.free(1);
  CHECK(rig.storage.shelf.empty());
  CHECK(rig.values.find(value(1)) == nullptr);
}

TEST_CASE("a cancelled task's result is dropped") {
  Rig rig;
  rig.endings[1] = stored();
  rig.submit(1, 2);
  rig.reach(0, 1);
  rig.cancel(1);
  CHECK(rig.inbox.empty());
  CHECK(rig.storage.shelf.empty());
}

TEST_CASE("only the latest fetch is answered, and it may be tried again after trouble") {
  Rig rig;
  rig.submit_graph({{2, {1}}});
  rig.values.on_fetch({value(1)});
  rig.values.on_fetch({value(1)});
  REQUIRE(rig.storage.tickets.size() == 2);
  CHECK(rig.storage.dropped == Ids{1});
  rig.values.on_fetched(value(1), rig.storage.tickets[0], "superseded");
  rig.values.on_fetched(value(1), rig.storage.tickets[1], "no route");
  rig.pass({});
  CHECK(rig.inbox.take<wire::Moved>().trouble == "no route");
  CHECK(rig.runners[0].batch.empty());
  rig.bring(1);
  CHECK(rig.runners[0].batch == Ids{2});

  rig.values.on_fetch({value(1)});
  rig.pass({});
  CHECK(rig.inbox.take<wire::Moved>().trouble.empty());
  CHECK(rig.storage.tickets.size() == 3);
}

TEST_CASE("the end of a fetch that crossed a Free is not taken for a later fetch's") {
  Rig rig;
  rig.values.on_fetch({value(1)});
  rig.free(1);
  CHECK(rig.storage.dropped == Ids{1});
  rig.values.on_fetch({value(1)});
  rig.values.on_fetched(value(1), rig.storage.tickets[0], "");
  rig.pass({});
  CHECK(rig.inbox.empty());
  CHECK(rig.values.find(value(1)) == nullptr);
}

TEST_CASE("a push is answered only if there is trouble") {
  Rig rig;
  rig.bring(1);
  rig.values.on_push(value(1), {});
  rig.pass({});
  CHECK(rig.storage.pushed == Ids{1});
  CHECK(rig.inbox.empty());
  rig.values.on_push_failed(value(1), "it hung up");
  rig.values.on_push(value(2), {});
  rig.pass({});
  CHECK(rig.inbox.take<wire::Moved>().trouble == "it hung up");
  CHECK(rig.inbox.take<wire::Moved>().value == value(2));
}

TEST_CASE("a small value is hashed at once and a large one by the storage") {
  Rig rig;
  rig.put(1, "rates");
  rig.bring(2);
  rig.values.on_hash(value(1));
  rig.values.on_hash(value(2));
  rig.pass({});
  CHECK(rig.inbox.take<wire::Hashed>().content == store::content_digest(bytes_of("rates")));
  CHECK(rig.inbox.empty());
  CHECK(rig.storage.hashed == Ids{2});
  rig.values.on_hashed(value(2), {});
  rig.pass({});
  CHECK(rig.inbox.take<wire::Hashed>().value == value(2));
}

TEST_CASE("no batch starts while the shelf is crowded") {
  Rig rig;
  rig.storage.is_crowded = true;
  rig.submit(1, 1);
  CHECK(rig.runners[0].batch.empty());
  rig.storage.is_crowded = false;
  rig.pass({});
  CHECK(rig.runners[0].batch == Ids{1});
}
