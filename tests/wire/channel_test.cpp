// The authenticated channel, over real sockets on loopback.
#include <catch2/catch.hpp>

#include "echo.hpp"
#include "support/files.hpp"
#include "wire/frames.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::wire;
using Catch::Contains;

TEST_CASE("envelopes of any size arrive whole and in order") {
  const TemporaryFolder folder;
  Echo echo;
  if (GENERATE(false, true)) {
    echo.cluster.addresses = {echo.server.listen(folder.path() / "socket")};
  }
  std::vector<std::string> sent{"a", std::string(max_fragment_bytes, 'b'),
                                std::string((3 * max_fragment_bytes) + 1, 'c')};
  for (int index = 0; index < 2000; ++index) sent.push_back(std::to_string(index));
  Caller caller(echo.io, echo.cluster);
  for (const auto& text : sent) caller.say(text);
  REQUIRE(echo.run_until([&] { return caller.replies.size() == sent.size(); }));
  CHECK((caller.replies == sent));
}

TEST_CASE("a peer with a wrong key is refused and told so") {
  Echo echo;
  ClusterFile cluster = echo.cluster;
  std::string complaint;
  // A server with other keys hangs up like one that was killed.
  auto ending = Connection::Ending::gone;
  SECTION("its own") {
    cluster.member_keys = KeyPair::generate();
    complaint = "refused the cluster file's key";
    ending = Connection::Ending::refused;
  }
  SECTION("the scheduler's") {
    cluster.scheduler_public_key = KeyPair::generate().public_key;
    complaint = "another cluster's";
  }
  Caller caller(echo.io, cluster);
  caller.say("hello");
  REQUIRE(echo.run_until([&] { return !caller.reason.empty(); }));
  CHECK_THAT(caller.reason, Contains(complaint) && Contains(cluster.addresses[0]));
  CHECK(caller.connection.ending() == ending);
  CHECK(echo.count == 0);
}

TEST_CASE("a peer with no key gets no answer and one with another version is told both") {
  Echo echo;
  zmq::context_t context;
  const auto open = [&](bool with_keys) {
    zmq::socket_t socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    if (with_keys) {
      socket.set(zmq::sockopt::curve_serverkey, echo.keys.public_key);
      socket.set(zmq::sockopt::curve_publickey, echo.member.public_key);
      socket.set(zmq::sockopt::curve_secretkey, echo.member.secret_key);
    }
    socket.connect(echo.cluster.addresses[0]);
    socket.send(make_frame({.version = 99, .kind = FrameKind::open}), zmq::send_flags::none);
    return socket;
  };
  auto stranger = open(false);
  zmq::message_t reply;
  // Two whole exchanges later, the stranger has had its chance.
  for (int round = 0; round < 2; ++round) {
    auto member = open(true);
    reply.rebuild();
    REQUIRE(echo.run_until(
        [&] { return !reply.empty() || member.recv(reply, zmq::recv_flags::dontwait); }));
    CHECK_THAT(std::string(text_of(read_frame(reply).content)),
               Contains("version " + std::to_string(protocol_version)) && Contains("99"));
  }
  CHECK_FALSE(stranger.recv(reply, zmq::recv_flags::dontwait));
}

TEST_CASE("a bad envelope ends that connection alone") {
  Echo echo;
  Caller bad(echo.io, echo.cluster);
  Caller good(echo.io, echo.cluster);
  bad.say("bad");
  REQUIRE(echo.run_until([&] { return !bad.reason.empty(); }));
  CHECK_THAT(bad.reason, Contains("that was bad"));
  CHECK(bad.connection.ending() == Connection::Ending::refused);
  good.say("good");
  CHECK(echo.run_until([&] { return !good.replies.empty(); }));
  CHECK(echo.closed == 1);
}

TEST_CASE("the server notices a peer that has gone") {
  Echo echo;
  {
    Caller caller(echo.io, echo.cluster);
    caller.say("hello");
    REQUIRE(echo.run_until([&] { return !caller.replies.empty(); }));
  }
  CHECK(echo.run_until([&] { return echo.closed == 1; }));
}

TEST_CASE("the first address that answers is used and with none all are listed") {
  const TemporaryFolder folder;
  Echo echo;
  const std::string absent = "ipc://" + (folder.path() / "absent").string();
  ClusterFile cluster = echo.cluster;
  cluster.addresses.insert(cluster.addresses.begin(), {absent, "nonsense"});
  Caller caller(echo.io, cluster);
  caller.say("hello");
  CHECK(echo.run_until([&] { return !caller.replies.empty(); }));

  cluster.addresses.pop_back();
  const Caller lost(echo.io, cluster);
  REQUIRE(echo.run_until([&] { return !lost.reason.empty(); }));
  CHECK_THAT(lost.reason, Contains(absent + ": nothing listens") && Contains("nonsense"));
  CHECK(lost.connection.ending() == Connection::Ending::gone);
}

TEST_CASE("a peer that doesn't read is congested and then loses nothing") {
  const TemporaryFolder folder;
  Echo echo;
  echo.cluster.addresses = {echo.server.listen(folder.path() / "socket")};
  boost::asio::io_context caller_io;
  Caller caller(caller_io, echo.cluster);
  caller.say("hello");
  REQUIRE(echo.run_until([&] { return !caller.replies.empty(); }, &caller_io));

  const std::string large(max_fragment_bytes, 'x');
  constexpr std::size_t count = 400;
  for (std::size_t index = 0; index < count; ++index)
    echo.server.send(PeerId{1}, envelopes_with(large));
  REQUIRE(echo.run_until([&] { return echo.congestion == std::vector{true}; }));
  CHECK(echo.run_until([&] { return caller.replies.size() == count + 1; }, &caller_io));
  CHECK(echo.congestion == std::vector{true, false});
}
