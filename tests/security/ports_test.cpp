// What the scheduler and a worker's data port make of strangers and of malformed input.
#include <catch2/catch.hpp>

#include "harness/letters.hpp"
#include "site.hpp"
#include "store/note.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::string_literals;
using Catch::Contains;
using wire::FrameKind;
using wire::mebibyte;

namespace {

struct Fixture : Site {
  std::vector<Port> ports() { return {scheduler_port(), data_port()}; }

  std::string refusal_of(const Port& port, const std::function<void(RawPeer&)>& misbehave) {
    RawPeer peer(port, file.member_keys);
    peer.open();
    misbehave(peer);
    return peer.refusal();
  }

  /// The scheduler's, of the last envelope.
  std::string refusal_of(const std::vector<Bytes>& envelopes) {
    return refusal_of(scheduler_port(), [&](RawPeer& peer) {
      for (const Bytes& envelope : envelopes) peer.send_envelope(envelope.span());
    });
  }
};

template <class Head>
Bytes plain(const Head& head) {
  wire::Outbox outbox;
  outbox.add(head);
  return envelopes_of(outbox).at(0);
}

Bytes client_hello() { return plain(wire::ClientHello{wire::ClientId{random_u64()}}); }

Bytes raw_message(std::size_t number, std::string_view fields, std::uint32_t records_bytes = 0) {
  Buffer envelope;
  envelope.put(static_cast<std::uint8_t>(number));
  envelope.put(records_bytes);
  envelope.append(bytes_of(fields));
  return Bytes(std::move(envelope));
}

template <class Head>
Bytes with_records(const Head& head, std::string_view records) {
  Buffer envelope(plain(head).span());
  envelope.put_at(1, static_cast<std::uint32_t>(records.size()));
  envelope.append(bytes_of(records));
  return Bytes(std::move(envelope));
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int time = 0; time < times; ++time) all += text;
  return all;
}

/// Linux counts it roughly, so a later reading may be lower.
std::uint64_t peak_bytes(pid_t pid) { return std::stoull(status_field(proc(pid), "VmHWM")) << 10; }

}  // namespace

TEST_CASE_METHOD(Fixture, "Both ports hang up on a peer with no key or a wrong one") {
  for (const Port& port : ports()) {
    INFO(port.role);
    for (const auto& keys :
         {std::optional<wire::KeyPair>(), std::optional(wire::KeyPair::generate())}) {
      RawPeer stranger(port, keys);
      stranger.send({.kind = FrameKind::open});
      CHECK(stranger.cut_off());
    }
  }
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "A client and a worker with a wrong key say so and don't wait") {
  file.member_keys = wire::KeyPair::generate();
  const auto wrong_file = cluster.folder() / "wrong.json";
  wire::write_cluster_file(wrong_file, file);
  CHECK_THROWS_WITH(Client::connect(wrong_file).status(),
                    Contains("refused the cluster file's key"));
  const auto status = cluster.add_worker("stranger", 1, {"--cluster", wrong_file})
                          .wait_for(std::chrono::seconds(50));
  REQUIRE(status);
  CHECK(status->code != 0);
  CHECK(client.status().workers.size() == 1);
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "Both ports tell a peer of another version both versions") {
  for (const Port& port : ports()) {
    RawPeer peer(port, file.member_keys);
    peer.send({.version = 99, .kind = FrameKind::open});
    CHECK(peer.refusal() == "the " + port.role + " speaks protocol version " +
                                std::to_string(wire::protocol_version) + ", and this peer 99");
  }
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "A malformed frame ends its own connection alone at both ports") {
  const ByteSpan two = bytes_of("ab");
  const std::vector<std::pair<std::string, std::function<void(RawPeer&)>>> cases{
      {"cut short", [](RawPeer& peer) { peer.send_bytes("short"); }},
      {"more than one frame",
       [](RawPeer& peer) {
         peer.send_bytes("one", zmq::send_flags::sndmore);
         peer.send_bytes("two");
       }},
      {"wrong kind", [](RawPeer& peer) { peer.send({.kind = FrameKind{200}}); }},
      {"wrong kind", [](RawPeer& peer) { peer.send({.kind = FrameKind::open}); }},
      {"another epoch", [&](RawPeer& peer) { peer.send({.envelope_bytes = 2, .epoch = 1}, two); }},
      {"no part of an envelope", [](RawPeer& peer) { peer.send({}); }},
      {"larger than it may be", [&](RawPeer& peer) { peer.send({.envelope_bytes = 1}, two); }},
      {"larger than it may be", [&](RawPeer& peer) { peer.send({.envelope_bytes = ~0U}, two); }},
      {"differ about its size", [&](RawPeer& peer) {
         peer.send({.envelope_bytes = 10}, two);
         peer.send({.envelope_bytes = 20}, two);
       }}};
  for (const Port& port : ports()) {
    INFO(port.role);
    for (const auto& [cause, misbehave] : cases)
      CHECK_THAT(refusal_of(port, misbehave), Contains(cause));
    RawPeer peer(port, file.member_keys);
    peer.open();
    peer.send_bytes(std::string(wire::max_frame_bytes + 1, 'x'));
    CHECK(peer.cut_off());
  }
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "A malformed message ends its own connection alone") {
  CHECK_THAT(refusal_of({Bytes::copy_of(bytes_of("ab"))}), Contains("cut short"));
  CHECK_THAT(refusal_of({raw_message(255, "\x90")}), Contains("255 is unknown"));
  CHECK_THAT(refusal_of({raw_message(0, "\xc1")}), Contains("not valid msgpack"));
  CHECK_THAT(refusal_of({raw_message(0, "\x90")}), Contains("missing or of the wrong type"));
  CHECK_THAT(refusal_of({raw_message(0, "\x93\x01\xa0\x01", ~0U)}), Contains("cut short"));
  CHECK_THAT(refusal_of({plain(wire::Stop{})}), Contains("not expected"));
  CHECK_THAT(refusal_of({client_hello(), client_hello()}), Contains("not expected"));
  CHECK_THAT(refusal_of({client_hello(), plain(wire::Results{})}), Contains("not expected"));
  CHECK_THAT(refusal_of({client_hello(), with_records(wire::Cancel{}, "abc")}),
             Contains("cut short"));
  CHECK_THAT(refusal_of({client_hello(), with_records(wire::Hold{}, "abc")}),
             Contains("cut short"));
  CHECK_THAT(refusal_of({client_hello(), envelope_with(wire::Tasks{}, wire::TaskRecord{1})}),
             Contains("kernel"));
  CHECK_THAT(refusal_of({plain(wire::WorkerHello{"huge", ~0U})}), Contains("slots"));
  CHECK(client.status().workers.size() == 1);
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "A malformed note ends its own connection alone at both ports") {
  using store::NoteKind;
  for (const Port& port : ports()) {
    INFO(port.role);
    const auto send_note = [&](RawPeer& peer, const Buffer& note) {
      if (port.role == "scheduler") peer.send_envelope(plain(wire::DepotHello{}).span());
      peer.send_envelope(note.span());
    };
    const auto refusal = [&](const Buffer& note) {
      return refusal_of(port, [&](RawPeer& peer) { send_note(peer, note); });
    };
    CHECK_THAT(refusal(Buffer(bytes_of("short"))), Contains("cut short"));
    CHECK_THAT(refusal(store::write_note({NoteKind{200}})), Contains("unknown kind"));
    CHECK_THAT(refusal(store::write_note({.kind = NoteKind::offer, .size_bytes = ~0ULL})),
               Contains("impossible size"));

    RawPeer peer(port, file.member_keys);
    peer.open();
    send_note(peer, store::write_note({NoteKind::taken}));
    const zmq::message_t answer = peer.await(FrameKind::data);
    CHECK(store::read_note(wire::read_frame(answer).content).kind == NoteKind::ended);
  }
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "An envelope's claim to be huge takes no memory at either port") {
  for (const Port& port : ports()) {
    INFO(port.role);
    const std::uint64_t before = peak_bytes(port.process);
    RawPeer peer(port, file.member_keys);
    peer.open();
    peer.send({.envelope_bytes = wire::max_envelope_bytes}, bytes_of("x"));
    peer.send({.kind = FrameKind::open});
    CHECK_THAT(peer.refusal(), Contains("wrong kind"));
    CHECK(peak_bytes(port.process) < before + (wire::max_envelope_bytes / 4));
  }
  CHECK(unharmed());
}

TEST_CASE_METHOD(Fixture, "A message's counts and nesting are refused in bounded memory") {
  const std::uint64_t before = peak_bytes(cluster.scheduler().pid());
  const std::string million = "\xdd\x00\x10\x00\x00"s;
  CHECK_THAT(refusal_of({raw_message(0, "\xdd\xff\xff\xff\xff")}), Contains("not valid msgpack"));
  CHECK_THAT(refusal_of({raw_message(0, "\xdb\xff\xff\xff\xff")}), Contains("not valid msgpack"));
  CHECK_THAT(refusal_of({raw_message(0, std::string(2 * mebibyte, '\x91'))}), Contains("depth"));
  CHECK_THAT(refusal_of({raw_message(0, repeated(million, 300'000))}), Contains("items"));
  // These 24 MiB would take 576 once parsed.
  const std::string nils = "\xdc\x00\x18"s + repeated(million + std::string(mebibyte, '\xc0'), 24);
  CHECK_THAT(refusal_of({raw_message(0, nils)}), Contains("items"));
  CHECK(peak_bytes(cluster.scheduler().pid()) < before + (400 * mebibyte));
  CHECK(unharmed());
}
