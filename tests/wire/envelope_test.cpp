// Messages and records in envelopes, and the cluster file.
#include "wire/envelope.hpp"

#include <random>

#include <catch2/catch.hpp>

#include "harness/letters.hpp"
#include "harness/programs.hpp"
#include "wire/address.hpp"
#include "wire/cluster_file.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE("records under one head share a message and keep all their parts") {
  const wire::Reference reference{1, 3};
  const wire::Tasks head{wire::ClientId{5}, wire::KernelRef{6}, {1.5, 2, -3}};
  wire::Outbox outbox;
  outbox.add(head, wire::TaskRecord{7, 8, 9, as_bytes(std::span(&reference, 1)), bytes_of("abc")});
  outbox.add(head, wire::TaskRecord{10});
  outbox.add(wire::Tasks{}, wire::TaskRecord{11});

  const Bytes envelope = envelopes_of(outbox).at(0);
  ByteReader reader(envelope.span());
  const auto first = wire::read_message(reader);
  CHECK(std::get<wire::Tasks>(first.message) == head);
  ByteReader records(first.records);
  const auto task = wire::read_task(records);
  CHECK(std::tuple(task.task, task.attempt, task.rows) == std::tuple(7U, 8U, 9U));
  CHECK(wire::TaskId{ByteReader(task.references).get<wire::Reference>().task} == 3);
  CHECK(text_of(task.arguments) == "abc");
  CHECK(wire::read_task(records).task == 10);
  CHECK(records.done());
  CHECK(std::get<wire::Tasks>(wire::read_message(reader).message) == wire::Tasks{});
  CHECK(outbox.empty());
}

TEST_CASE("a result keeps its output apart from its payload and pays nothing for none") {
  Buffer records;
  write_record(records, wire::ResultRecord{.task = 1});
  CHECK(records.size() == 28);
  write_record(records, wire::ResultRecord{.payload = bytes_of("abc"), .output = bytes_of("hi")});
  ByteReader reader(records.span());
  CHECK(wire::read_result(reader).output.empty());
  const auto result = wire::read_result(reader);
  CHECK(text_of(result.payload) == "abc");
  CHECK(text_of(result.output) == "hi");
  CHECK(reader.done());
}

TEST_CASE("a long run of records is cut into envelopes and loses none") {
  wire::Outbox outbox;
  Ids ids(100'000);
  std::iota(ids.begin(), ids.end(), 1);
  for (const auto id : ids) outbox.add(wire::Cancel{}, id);
  Inbox inbox;
  inbox.deliver(outbox);
  CHECK((inbox.take_cancels() == ids));
}

TEST_CASE("a damaged envelope gives a FormatError or another message and nothing worse") {
  const Bytes good = envelope_with(wire::Results{{}, "worker"},
                                   wire::ResultRecord{.task = 1, .payload = bytes_of("payload")});
  std::mt19937 random(Catch::rngSeed());
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Buffer damaged(good.span());
    damaged.data()[random() % damaged.size()] = static_cast<std::byte>(random());
    try {
      for (ByteReader reader(damaged.span()); !reader.done();) {
        for (ByteReader records(wire::read_message(reader).records); !records.done();) {
          wire::read_result(records);
        }
      }
    } catch (const FormatError&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
}

TEST_CASE("a cluster file of format 1 still opens") {
  const auto cluster = wire::read_cluster_file(KERNELCAST_SOURCE_DIR "/tests/wire/cluster-v1.json");
  CHECK(cluster.addresses == std::vector<std::string>{"tcp://127.0.0.1:7000", "tcp://[::1]:7000"});
  CHECK(wire::is_key(cluster.member_keys.public_key));
}

TEST_CASE("a cluster file is private and says what is wrong with it") {
  const TemporaryFolder folder;
  const auto path = folder.path() / "cluster.json";
  CHECK_THROWS_WITH(wire::read_cluster_file(path), Contains("No such file"));

  const auto keys = wire::KeyPair::generate();
  wire::write_cluster_file(path, {{"ipc://x"}, keys.public_key, keys});
  CHECK(status(path).permissions() == std::filesystem::perms(0600));
  CHECK(wire::read_cluster_file(path).member_keys.public_key == keys.public_key);

  const auto [content, complaint] = GENERATE(table<const char*, const char*>({
      {"{\"member_secret_key\": \"hush", "not a JSON object"},
      {R"({"version": 2})", "version 2"},
      {R"({"version": 1})", "addresses"},
  }));
  write_file(path, content);
  CHECK_THROWS_WITH(wire::read_cluster_file(path), Contains(complaint) && !Contains("hush"));
}

TEST_CASE("addresses are HOST and PORT with IPv6 in brackets") {
  CHECK(wire::TcpAddress::parse("head:70").url() == "tcp://head:70");
  CHECK(wire::TcpAddress::parse("tcp://[::1]:0").url() == "tcp://[::1]:0");
  CHECK(wire::TcpAddress::parse("*:1").is_wildcard());
  for (const char* bad : {"head", ":70", "head:", "head:65536", "head:7x", "::1:70", ""}) {
    CHECK_THROWS_AS(wire::TcpAddress::parse(bad), ArgumentError);
  }
}

TEST_CASE("tasks that alternate between kernels cost under 32 bytes each") {
  wire::Outbox outbox;
  for (std::uint32_t task = 0; task < 1000; ++task) {
    outbox.add(wire::Tasks{.kernel = wire::KernelRef{task % 2}}, wire::TaskRecord{task});
  }
  CHECK(envelopes_of(outbox).at(0).size() == 31'000);
}
