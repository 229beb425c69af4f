// A scheduler whose state folder is a small file system, which really fills.
#include <catch2/catch.hpp>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "harness/waiting.hpp"
#include "rig.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

class SmallDisk : public JobDesk {
 public:
  SmallDisk() {
    std::filesystem::create_directory(path("state"));
    scheduler_.emplace(Command{"unshare",
                               {::geteuid() == 0 ? "-m" : "-rm", "sh", "-ec",
                                R"(mount -t tmpfs -o size=2m,mode=700 none "$2"; exec "$0" "$@")",
                                find_program("kernelcast-scheduler"), "--state-dir", path("state"),
                                "--listen", "127.0.0.1:0", "--parent", std::to_string(::getpid())},
                               {"KERNELCAST_LOG=error"}});
    mounted_ = fmt::format("/proc/{}/root{}", scheduler_->pid(), path("state"));
    cluster_file = mounted_ / "cluster.json";
    REQUIRE(
        eventually([&] { return scheduler_->poll() || std::filesystem::exists(cluster_file); }));
    REQUIRE(!scheduler_->poll());
  }

  void add_worker() {
    worker_.emplace(Command{find_program("kernelcast-worker"),
                            {"--cluster", cluster_file, "--slots", "2", "--cache-dir",
                             path("cache"), "--parent", std::to_string(::getpid())},
                            {"KERNELCAST_LOG=error"}});
  }

  /// Takes every byte that is left.
  void fill() const {
    const Descriptor filler(
        ::open((mounted_ / "filler").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    const std::string block(4096, 'x');
    while (::write(filler.get(), block.data(), block.size()) > 0) {
    }
    REQUIRE(errno == ENOSPC);
  }
  void make_room() const { std::filesystem::remove(mounted_ / "filler"); }
  [[nodiscard]] std::uintmax_t free_bytes() const { return space(mounted_).available; }

 private:
  std::filesystem::path mounted_;
  std::optional<Process> scheduler_;
  std::optional<Process> worker_;
};

}  // namespace

TEST_CASE_METHOD(SmallDisk, "A full disk refuses a new job, and nothing of it stays") {
  const auto check_refused = [&](int rows) {
    const Finished refused = kernelcast({"map", add, counting_table(rows), "y=1", "--detach"});
    CHECK(refused.status.code == 2);
    CHECK(refused.out.empty());
    CHECK_THAT(refused.err, Contains("not accepted") && Contains("disk is full"));
    CHECK(output({"jobs"}) == "No jobs\n");
  };
  fill();
  check_refused(1);
  make_room();
  check_refused(400'000);
  add_worker();
  CHECK(kernelcast({"jobs", "wait", detach({add, counting_table(20'000), "y=1"})}).status.ok());
}

TEST_CASE_METHOD(SmallDisk, "A job that fills the disk says so, and goes on once there is room") {
  const std::string job = detach_gated(20'000, -1);
  fill();
  add_worker();
  REQUIRE(eventually([&] { return !summary(job)["error"].is_null(); }));
  CHECK_THAT(output({"jobs"}), Contains(job + " is held up") && Contains("disk is full"));
  CHECK(kernelcast({"jobs", "fetch", job}).status.ok());
  CHECK(summary(job)["state"] == "running");
  CHECK(output({"run", add, "1", "2"}) == "3\n");
  make_room();
  CHECK(kernelcast({"jobs", "wait", job}).status.ok());
  CHECK(bool(output({"jobs", "fetch", job}) == tripled(20'000)));
}

TEST_CASE_METHOD(SmallDisk, "On a full disk a job can be cancelled, and deleted to make room") {
  const std::string large = detach({add, counting_table(80'000), "y=1"});
  const std::string small = detach_gated(20'000, -1);
  fill();
  CHECK_THAT(output({"jobs", "cancel", large}), Contains("is cancelled"));
  CHECK(output({"jobs", "delete", large}).empty());
  CHECK(eventually([&] { return free_bytes() > 1'000'000; }));
  add_worker();
  CHECK(kernelcast({"jobs", "wait", small}).status.ok());
  CHECK(bool(output({"jobs", "fetch", small}) == tripled(20'000)));
}

}  // namespace kernelcast::testing
