// A task that can't start says why, in its client's log and in `kernelcast explain`.
#include <catch2/catch.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>

#include <kernelcast/kernelcast.hpp>

#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

/// A cluster and a client, whose log goes to a file while this lasts.
class Watched {
 public:
  Watched() {
    const Descriptor file(::open(log_file().c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    REQUIRE(::dup2(file.get(), STDERR_FILENO) == STDERR_FILENO);
  }
  ~Watched() { ::dup2(terminal_.get(), STDERR_FILENO); }

  [[nodiscard]] std::string log() const {
    return std::string(text_of(read_file(log_file()).span()));
  }
  [[nodiscard]] bool logs(std::string_view text) const {
    return eventually([&] { return log().find(text) != std::string::npos; });
  }
  [[nodiscard]] std::string explain(std::vector<std::string> arguments = {}) const {
    arguments.insert(arguments.begin(), {"explain", "--cluster", cluster.file()});
    const Finished finished = run({find_program("kernelcast"), std::move(arguments)});
    return finished.out + finished.err;
  }
  Kernel<int(int)> define(const std::string& code, const KernelOptions& options = {}) {
    return client.define<int(int)>(Source::text(code, Language::c), options);
  }

  Cluster cluster;
  Client client = Client::connect(cluster.file());

 private:
  [[nodiscard]] std::filesystem::path log_file() const { return cluster.folder() / "client.log"; }

  Descriptor terminal_{::dup(STDERR_FILENO)};
};

const std::string twice_source = "int twice(int x) { return 2 * x; }";
const std::string nap_source = "#include <unistd.h>\nint nap(int x) { pause(); return x; }";

}  // namespace

TEST_CASE_METHOD(Watched, "tasks say once that there are no workers, and run when one joins") {
  CHECK(explain() == "No task is waiting.\n");
  const auto twice = define(twice_source);
  const std::vector futures{client.submit(twice, 1), client.submit(twice, 2)};
  REQUIRE(logs("the cluster has no workers"));
  CHECK_THAT(explain({twice.id()}),
             Contains("twice: 2 tasks not started") && Contains("no workers"));
  const auto waiting = nlohmann::json::parse(explain({"--json"})).at("waiting");
  REQUIRE(waiting.size() == 1);
  CHECK(waiting[0]["tasks"] == 2);
  CHECK(waiting[0]["seconds"] >= 3);

  cluster.add_worker("late");
  CHECK(client.gather(futures) == std::vector{2, 4});
  CHECK(log().find("has no workers") == log().rfind("has no workers"));
  CHECK(explain() == "No task is waiting.\n");
}

TEST_CASE_METHOD(Watched, "a task says which kernel's result it waits for") {
  cluster.add_worker("a");
  const auto input = client.submit(define(nap_source), 1);
  const auto dependant = client.submit(define(twice_source), input);
  CHECK(logs("waiting for an input, the result of nap"));
  CHECK_THAT(explain(), Contains("twice: 1 task not started") && Contains("the result of nap"));
}

TEST_CASE_METHOD(Watched, "a task says that another client has all slots") {
  cluster.add_worker("a");
  Client other = Client::connect(cluster.file());
  const auto nap = other.submit(other.define<int(int)>(Source::text(nap_source, Language::c)), 1);
  REQUIRE(eventually([&] { return client.status().tasks.running == 1; }));
  const auto future = client.submit(define(twice_source), 4);
  CHECK(logs("waiting for a free slot"));
  nap.cancel();
  CHECK(future.get() == 8);
}

#ifdef __x86_64__
TEST_CASE_METHOD(Watched, "a task says that no worker has its CPU level, and waits for one") {
  cluster.add_worker("old", 1, {"--cpu", "x86-64"});
  const auto future = client.submit(define(twice_source, {.min_cpu = "x86-64-v2"}), 4);
  CHECK(logs("no worker has its CPU level"));
  CHECK_THAT(explain(), Contains("Worker old") && Contains("x86-64-v2"));
  cluster.add_worker("new");
  CHECK(future.get() == 8);
}
#endif
