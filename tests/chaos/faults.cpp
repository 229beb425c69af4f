#include "faults.hpp"

#include <algorithm>
#include <csignal>

#include <catch2/catch.hpp>

#include "harness/processes.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::testing {
namespace {

using Words = std::vector<std::string>;

constexpr std::chrono::seconds heartbeat_timeout{2};
constexpr auto long_silence = heartbeat_timeout + std::chrono::seconds(1);

Words scheduler_flags(Switch* network) {
  Words flags{"--heartbeat-timeout", std::to_string(heartbeat_timeout.count())};
  if (network != nullptr) flags.insert(flags.end(), {"--listen", network->address("head") + ":0"});
  return flags;
}

Words as_host(Transport transport, const std::string& name) {
  return transport == Transport::tcp ? Words{"KERNELCAST_HOST_ID=" + name} : Words{};
}

Launcher launcher_for(Switch* network, const std::string& host) {
  return network != nullptr ? network->launcher(host) : Launcher();
}

bool is_runner(pid_t pid) {
  std::error_code ended;
  return std::filesystem::read_symlink(proc(pid) / "exe", ended).filename() == "kernelcast-runner";
}

}  // namespace

Victims::Victims(Transport transport, Switch* network, std::mt19937& random)
    : transport_(transport),
      network_(network),
      random_(random),
      cluster_(transport, as_host(transport, "head"), scheduler_flags(network),
               launcher_for(network, "head")),
      client_(Client::connect(cluster_.file())) {
  for (std::size_t worker = 0; worker < hosts; ++worker) start_worker(worker);
  await_workers();
}

std::vector<Fault> Victims::process_faults() {
  return {{"runners killed", [this] { signal_runners(SIGKILL); }},
          {"runners frozen", [this] { freeze_runners(); }},
          {"a worker killed", [this] { end_worker(any_worker(), SIGKILL); }},
          {"a worker told to leave", [this] { end_worker(any_worker(), SIGTERM); }},
          {"a worker frozen briefly", [this] { freeze_worker(false); }},
          {"a worker frozen until it is lost", [this] { freeze_worker(true); }},
          {"the scheduler killed", [this] { kill_scheduler(false); }},
          {"the scheduler killed with a worker", [this] { kill_scheduler(true); }},
          {"the scheduler killed twice",
           [this] {
             kill_scheduler(false);
             pause_briefly();
             kill_scheduler(false);
           }},
          {"the scheduler frozen briefly", [this] { freeze_scheduler(false); }},
          {"the scheduler frozen until it is lost", [this] { freeze_scheduler(true); }}};
}

std::vector<Fault> Victims::partitions() {
  return {{"a worker cut off", [this] { cut_off_worker(); }},
          {"the scheduler cut off", [this] { cut_off("head"); }},
          {"the client cut off", [this] { cut_off("client"); }},
          {"the workers cut off from each other", [this] { part_workers(); }}};
}

void Victims::await_workers() {
  REQUIRE(eventually([&] { return client_.status().workers.size() == hosts; }));
  for (Process* worker : workers_) REQUIRE_FALSE(worker->poll());
}

std::string Victims::name_of(std::size_t worker) { return "w" + std::to_string(worker); }

std::size_t Victims::any_worker() { return random_() % hosts; }

void Victims::start_worker(std::size_t worker) {
  const std::string name = name_of(worker);
  workers_.at(worker) =
      &cluster_.add_worker(name, 2, {}, as_host(transport_, name), launcher_for(network_, name));
}

void Victims::await_loss_of(std::size_t worker) {
  REQUIRE(eventually([&] {
    return std::ranges::count(client_.status().workers, name_of(worker), &Status::Worker::name) ==
           0;
  }));
}

void Victims::pause_briefly() {
  std::this_thread::sleep_for(std::chrono::milliseconds(random_() % 300));
}

std::vector<pid_t> Victims::signal_runners(int signal) {
  std::vector<pid_t> struck;
  REQUIRE(eventually([&] {
    for (const Process* worker : workers_) {
      for (const pid_t pid : descendants_of(worker->pid())) {
        if (is_runner(pid) && ::kill(pid, signal) == 0) struck.push_back(pid);
      }
    }
    return !struck.empty();
  }));
  return struck;
}

void Victims::freeze_runners() {
  const std::vector<pid_t> frozen = signal_runners(SIGSTOP);
  pause_briefly();
  for (const pid_t pid : frozen) ::kill(pid, SIGCONT);
}

void Victims::end_worker(std::size_t worker, int signal) {
  workers_.at(worker)->signal(signal);
  const ExitStatus status = workers_.at(worker)->wait();
  REQUIRE((signal == SIGKILL ? status.signal == SIGKILL : status.ok()));
  await_loss_of(worker);
  start_worker(worker);
}

void Victims::kill_scheduler(bool with_worker) {
  const std::size_t worker = any_worker();
  cluster_.scheduler().signal(SIGKILL);
  REQUIRE(cluster_.scheduler().wait().signal == SIGKILL);
  if (with_worker) workers_.at(worker)->signal(SIGKILL);
  pause_briefly();
  cluster_.restart_scheduler();
  if (with_worker) start_worker(worker);
}

void Victims::freeze_worker(bool until_lost) {
  const std::size_t worker = any_worker();
  workers_.at(worker)->signal(SIGSTOP);
  until_lost ? await_loss_of(worker) : pause_briefly();
  workers_.at(worker)->signal(SIGCONT);
}

void Victims::freeze_scheduler(bool until_lost) {
  cluster_.scheduler().signal(SIGSTOP);
  until_lost ? std::this_thread::sleep_for(long_silence) : pause_briefly();
  cluster_.scheduler().signal(SIGCONT);
}

void Victims::cut_off_worker() {
  const std::size_t worker = any_worker();
  Switch::set_plugged(name_of(worker), false);
  await_loss_of(worker);
  Switch::set_plugged(name_of(worker), true);
}

void Victims::cut_off(const std::string& host) {
  Switch::set_plugged(host, false);
  std::this_thread::sleep_for(long_silence);
  Switch::set_plugged(host, true);
}

void Victims::part_workers() {
  for (std::size_t worker = 0; worker < hosts; ++worker)
    Switch::set_isolated(name_of(worker), true);
  std::this_thread::sleep_for(long_silence);
  for (std::size_t worker = 0; worker < hosts; ++worker)
    Switch::set_isolated(name_of(worker), false);
}

}  // namespace kernelcast::testing
