// What it costs to move large values between hosts, and to have more of them than memory holds.
#include <future>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "harness/arrays.hpp"
#include "harness/network.hpp"
#include "harness/usage.hpp"
#include "harness/waiting.hpp"
#include "relay.hpp"

namespace kernelcast::bench {
namespace {

using namespace testing;

constexpr long mebibyte = 1 << 20;
constexpr long numbers_in(long size_bytes) { return size_bytes / long{sizeof(long)}; }

/// A client, a scheduler and a worker that each pass for a host, with no meter to slow them.
struct Hosts {
  explicit Hosts(std::vector<std::string> flags = {})
      : worker(
            cluster.add_worker("bench", 2, std::move(flags), {"KERNELCAST_HOST_ID=worker"}).pid()) {
  }

  Cluster cluster{Transport::tcp, {"KERNELCAST_HOST_ID=scheduler"}};
  pid_t worker;
  Client client = Client::connect(cluster.file());
};

struct LinkBytes {
  double from_client;
  double from_scheduler;
  double into_a_worker;
};

/// Puts 100 MB, all of which each of so many tasks then sums, on two hosts.
LinkBytes bytes_to_read_with(long tasks) {
  constexpr long count = numbers_in(100'000'000);
  Network network;
  const std::array workers{network.add_worker({"a"}), network.add_worker({"b"})};
  const Meter& link = network.add_link();
  Client client = Client::connect(link.file());
  verify(eventually([&] { return client.status().workers.size() == 2; }), "joining");
  const auto sum = define_sum(client);
  const auto handle = client.put(ramp(0, count));
  std::vector<Future<long>> sums(static_cast<std::size_t>(tasks));
  for (auto& total : sums) total = client.submit(sum, handle);
  for (const auto& total : sums) verify(total.get() == ramp_sum(0, count), "sum");

  const auto& [a, b] = workers;
  return {static_cast<double>(link.to_scheduler()),
          static_cast<double>(a.link.from_scheduler() + b.link.from_scheduler()),
          static_cast<double>(std::max(traffic_of(a.process.pid()).received_bytes,
                                       traffic_of(b.process.pid()).received_bytes))};
}

/// The least result that stays on its worker. Smaller ones reach the client unasked.
constexpr long small_count = numbers_in(128 << 10);

std::vector<Future<Numbers>> finished_results(Client& client, long count, std::size_t results) {
  const auto make_ramp = define_ramp(client);
  std::vector<Future<Numbers>> futures(results);
  for (auto& future : futures) future = client.submit(make_ramp, 1, count);
  for (const auto& future : futures) future.wait();
  return futures;
}

/// Times the first `get` of one result every 5 ms, for as long as `goes_on`.
template <class Condition>
double median_fetch_seconds(const std::vector<Future<Numbers>>& results, Condition goes_on) {
  std::vector<double> samples;
  for (const auto& result : results) {
    if (!goes_on()) break;
    Numbers numbers;
    samples.push_back(seconds_of([&] { numbers = result.get(); }));
    verify(is_ramp(numbers, 1, small_count), "ramp");
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  verify(!samples.empty(), "fetching beside a transfer");
  return median(samples);
}

/// While both slots spin, and `mover` fetches 1 GiB from the same worker.
double busy_fetch_seconds(Hosts& hosts, Client& mover) {
  constexpr long bulk_count = numbers_in(1024 * mebibyte);
  const auto results = finished_results(hosts.client, small_count, 400);
  const auto bulk = finished_results(mover, bulk_count, 1).at(0);
  const auto spin = hosts.client.define<void(std::string_view)>(c_text(R"(
      #include <stdio.h>
      void spin(const char* started) { fclose(fopen(started, "w")); for (volatile int on = 1; on;); })"));
  const TemporaryFolder started;
  std::vector<Future<void>> spinning;
  for (const std::string file : {started.path() / "a", started.path() / "b"}) {
    spinning.push_back(hosts.client.submit(spin, file));
    verify(eventually([&] { return std::filesystem::exists(file); }), "spin");
  }

  const std::uint64_t sent_before = traffic_of(hosts.worker).sent_bytes;
  const auto sent_bytes = [&] { return traffic_of(hosts.worker).sent_bytes - sent_before; };
  auto moving = std::async(std::launch::async, [&] { return bulk.get(); });
  verify(eventually([&] { return sent_bytes() > 8 * mebibyte; }), "the transfer");
  const double seconds =
      median_fetch_seconds(results, [&] { return sent_bytes() < 1024 * mebibyte; });
  spinning.clear();
  verify(is_ramp(moving.get(), 1, bulk_count), "ramp");
  return seconds;
}

struct Passage {
  double seconds;
  double peak_bytes;
};

/// Makes 128 values of 32 MiB, and sums each. With `all_at_once`, no sum starts until all exist.
Passage pass_through(const std::string& memory, bool all_at_once) {
  constexpr long count = numbers_in(32 * mebibyte);
  Hosts hosts({"--memory", memory});
  Client& client = hosts.client;
  const auto make_ramp = define_ramp(client);
  const auto sum = define_sum(client);
  client.submit(sum, client.submit(make_ramp, 0, 1)).wait();

  const MemoryWatch watch(hosts.worker);
  const double seconds = seconds_of([&] {
    std::vector<Future<Numbers>> values(128);
    for (long first = 0; auto& value : values) value = client.submit(make_ramp, first++, count);
    if (all_at_once) std::ranges::for_each(values, &Future<Numbers>::wait);
    std::vector<Future<long>> sums;
    sums.reserve(values.size());
    for (auto& value : values) sums.push_back(client.submit(sum, std::exchange(value, {})));
    for (long first = 0; const auto& total : sums) {
      verify(total.get() == ramp_sum(first++, count), "sum");
    }
  });
  return {seconds, static_cast<double>(watch.peak_bytes())};
}

}  // namespace

void large_array() {
  begin_table("256 MiB to a kernel on another host, and back", "bare relay");
  constexpr long count = numbers_in(256 * mebibyte);
  const Numbers numbers = ramp(0, count);
  Hosts hosts;
  Relay relay(Transport::tcp);
  const auto next = define_next(hosts.client);
  // The clock runs from a vector in hand to a new vector in hand.
  const auto timed = [](auto call) {
    return [call] {
      Numbers result;
      const double seconds = seconds_of([&] { result = call(); });
      verify(is_ramp(result, 1, count), "next");
      return seconds;
    };
  };
  compare({"encrypted TCP", milliseconds, at_most(1.3),
           timed([&] { return hosts.client.submit(next, numbers).get(); }),
           timed([&] { return relay.next(numbers); }), 5});
}

void shared_value() {
  begin_table("1,000 tasks on two hosts read one put value of 100 MB: bytes moved",
              "one such task");
  const LinkBytes many = bytes_to_read_with(1000);
  const LinkBytes one = bytes_to_read_with(1);
  const auto row = [&](const std::string& name, double LinkBytes::* link) {
    print_row(name, mebibytes, at_most(1.01), {many.*link}, {one.*link});
  };
  row("from the client", &LinkBytes::from_client);
  row("from the scheduler to all workers", &LinkBytes::from_scheduler);
  row("into a worker, at most", &LinkBytes::into_a_worker);
}

void busy_fetch() {
  begin_table("Fetching 128 KiB while every slot is busy and 1 GiB moves", "an idle cluster");
  Hosts hosts;
  Client other = Client::connect(hosts.cluster.file());
  const auto idle = [&] {
    return median_fetch_seconds(finished_results(hosts.client, small_count, 100),
                                [] { return true; });
  };
  compare({"to another client", milliseconds, under_seconds(5e-3),
           [&] { return busy_fetch_seconds(hosts, other); }, idle, 3});
  compare({"to the same client", milliseconds, under_seconds(5e-3),
           [&] { return busy_fetch_seconds(hosts, hosts.client); }, idle, 3});
}

void spilling() {
  begin_table("4 GiB of intermediate values through a worker with --memory 512M", "--memory 8G");
  // The figure is of all the worker's processes, and so includes what running tasks read and write.
  const Goal near_limit{"under 640 MiB",
                        [](double ours, double /*theirs*/) { return ours < 640 * mebibyte; }};
  for (const bool all_at_once : {false, true}) {
    const Passage limited = pass_through("512M", all_at_once);
    const Passage ample = pass_through("8G", all_at_once);
    const std::string name = all_at_once ? "all alive at once" : "as one graph";
    print_row(name + ": peak memory", mebibytes, near_limit, {limited.peak_bytes},
              {ample.peak_bytes});
    print_row(name + ": time", milliseconds, {}, {limited.seconds}, {ample.seconds});
  }
}

}  // namespace kernelcast::bench
