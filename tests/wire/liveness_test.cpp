// Heartbeats, and what each end makes of silence. An end whose loop isn't run is suspended.
#include <thread>

#include <catch2/catch.hpp>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "echo.hpp"
#include "support/files.hpp"
#include "support/time.hpp"
#include "wire/frames.hpp"
#include "wire/silence.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::wire;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

constexpr auto limit = 1s;

struct Pair {
  Pair() {
    caller.say("hello");
    greeted = echo.run_until([&] { return !caller.replies.empty(); }, &io);
  }

  /// Runs the server, and `other` if there is one, for well over the limit.
  void outlast_limit(boost::asio::io_context* other) {
    echo.run_until([end = Clock::now() + (2 * limit)] { return Clock::now() > end; }, other);
  }

  bool still_talks() {
    caller.say("again");
    return echo.run_until(
               [&] { return caller.replies.back() == "again" || !caller.reason.empty(); }, &io) &&
           caller.reason.empty() && echo.closed == 0;
  }

  /// More than the queues and the system's buffers hold.
  void flood_caller() {
    const std::string large(max_fragment_bytes, 'x');
    for (int index = 0; index < 160; ++index) echo.server.send(peer, envelopes_with(large));
  }

  static constexpr PeerId peer{1};
  Echo echo{{.silence_limit = limit}};
  boost::asio::io_context io;
  Caller caller{io, echo.cluster, {.heartbeats = true}};
  bool greeted = false;
};

/// A member that sends whatever frames the test wants.
struct RawCaller {
  explicit RawCaller(Echo& server) : echo(server) {
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::curve_serverkey, echo.keys.public_key);
    socket.set(zmq::sockopt::curve_publickey, echo.member.public_key);
    socket.set(zmq::sockopt::curve_secretkey, echo.member.secret_key);
    socket.connect(echo.cluster.addresses[0]);
  }

  void send(FrameHead head, std::string_view content = {}) {
    head.epoch = epoch;
    socket.send(make_frame(head, bytes_of(content)), zmq::send_flags::none);
  }

  /// Passes over frames of other kinds.
  bool gets(FrameKind kind) {
    zmq::message_t message;
    bool got = false;
    return echo.run_until([&] {
      if (got || !socket.recv(message, zmq::recv_flags::dontwait)) return got;
      const FrameHead head = read_frame(message).head;
      if (head.kind == FrameKind::accept) epoch = head.epoch;
      return got = head.kind == kind;
    });
  }

  Echo& echo;
  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::dealer};
  std::uint64_t epoch = 0;
};

bool set_loopback(bool up) {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::ranges::copy("lo", request.ifr_name);
  request.ifr_flags = up ? IFF_UP : 0;
  return ::ioctl(socket.get(), SIOCSIFFLAGS, &request) == 0;
}

/// In a network of its own, so for a child process. Returns the step that failed, or 0.
int vanish_with_data_in_flight() {
  if (::unshare(CLONE_NEWNET) != 0 && ::unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) return 1;
  if (!set_loopback(true)) return 2;
  Pair pair;
  if (!pair.greeted || !set_loopback(false)) return 3;
  pair.echo.server.send(Pair::peer, envelopes_with("in flight"));
  return pair.echo.run_until([&] { return pair.echo.closed == 1; }) ? 0 : 4;
}

}  // namespace

TEST_CASE("silence is too long only after the limit's worth of whole ticks") {
  Silence silence;
  for (int round = 0; round < 2; ++round) {
    for (int tick = 0; tick < Silence::ticks_to_limit; ++tick) silence.on_tick();
    CHECK_FALSE(silence.too_long());
    silence.on_tick();
    CHECK(silence.too_long());
    silence.on_heard();
  }
}

TEST_CASE_METHOD(Pair, "heartbeats keep an idle connection") {
  REQUIRE(greeted);
  echo.server.expect_heartbeats(peer);
  outlast_limit(&io);
  CHECK(still_talks());
}

TEST_CASE_METHOD(Pair, "two ends that were suspended together blame nobody") {
  REQUIRE(greeted);
  echo.server.expect_heartbeats(peer);
  std::this_thread::sleep_for(2 * limit);
  CHECK(still_talks());
}

TEST_CASE_METHOD(Pair, "a peer that was given up learns so when it wakes") {
  REQUIRE(greeted);
  echo.server.expect_heartbeats(peer);
  if (GENERATE(false, true)) flood_caller();
  REQUIRE(echo.run_until([&] { return echo.closed == 1; }));
  REQUIRE(echo.run_until([&] { return !caller.reason.empty(); }, &io));
  CHECK(caller.connection.ending() == Connection::Ending::silent);
}

TEST_CASE_METHOD(Pair,
                 "a suspended peer that owes no heartbeats stays though its buffers are full") {
  REQUIRE(greeted);
  flood_caller();
  outlast_limit(nullptr);
  outlast_limit(nullptr);
  CHECK(still_talks());
}

TEST_CASE_METHOD(Pair, "a peer gives up a silent server") {
  REQUIRE(greeted);
  while (caller.reason.empty() && io.run_one_for(60s) > 0) {
  }
  CHECK_THAT(caller.reason, Contains("silent for 1 s"));
  CHECK(caller.connection.ending() == Connection::Ending::silent);
}

TEST_CASE("a peer whose host vanishes with data in flight is closed") {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(vanish_with_data_in_flight());
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child);
  INFO("step 1 takes root or user namespaces");
  REQUIRE(WIFEXITED(status));
  CHECK(WEXITSTATUS(status) == 0);
}

TEST_CASE("the parts of a slow envelope count as heartbeats and are answered") {
  Echo echo({.silence_limit = limit});
  RawCaller caller(echo);
  caller.send({.kind = FrameKind::open});
  REQUIRE(caller.gets(FrameKind::accept));
  echo.server.expect_heartbeats(PeerId{1});
  caller.send({.kind = FrameKind::heartbeat});
  int answers = 0;
  REQUIRE(echo.run_until([&] {
    caller.send({.envelope_bytes = 1'000'000}, "x");
    zmq::message_t message;
    if (caller.socket.recv(message, zmq::recv_flags::dontwait)) answers += 1;
    return answers > 2 * Silence::ticks_to_limit;
  }));
  CHECK(echo.closed == 0);
}

TEST_CASE("a connection that never says hello is closed whatever its heartbeats") {
  Echo echo({.silence_limit = limit, .greeting_limit = limit});
  const Caller caller(echo.io, echo.cluster, {.heartbeats = true});
  REQUIRE(echo.run_until([&] { return !caller.reason.empty(); }));
  CHECK_THAT(caller.reason, Contains("never said hello"));
  CHECK(echo.closed == 1);
}

TEST_CASE("a frame that was meant for an earlier server is dismissed and not refused") {
  Echo echo;
  RawCaller caller(echo);
  caller.epoch = 7;
  caller.send({.envelope_bytes = 1}, "x");
  CHECK(caller.gets(FrameKind::dismiss));
  CHECK(echo.count == 0);
}
