// The jobs file: an earlier release's, a later one's, a damaged one, and uploads that stop halfway.
#include <csignal>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "jobs/ledger.hpp"
#include "rig.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

std::string content_of(const std::filesystem::path& path) {
  return std::string(text_of(read_file(path).span()));
}

std::string sample(const std::string& name) {
  return content_of(KERNELCAST_SOURCE_DIR "/tests/jobs/samples/" + name);
}

jobs::Part part_of(jobs::Section section, std::int64_t first, std::string_view text) {
  return {section, first, std::ssize(text), Bytes::copy_of(bytes_of(text))};
}

}  // namespace

// The sample stands for files that users have, so it is never made again.
TEST_CASE_METHOD(JobRig, "Jobs of format version 1 are fetched, and go on where they were") {
  end_scheduler(SIGKILL);
  execute(sample("version_1.sql"));
  cluster.restart_scheduler();
  const auto listed = nlohmann::json::parse(output({"jobs", "--json"}))["jobs"];
  REQUIRE(listed.size() == 2);
  CHECK((listed[0]["state"] == "done" && listed[1]["state"] == "running"));
  CHECK(kernelcast({"jobs", "fetch", listed[0]["job"]}).out == sample("version_1.csv"));
  cluster.add_worker("a");
  for (const auto& job : listed) {
    CHECK(kernelcast({"jobs", "wait", job["job"], "-o", path("out.json")}).status.code == 1);
    CHECK(read("out.json") == sample("version_1.json"));
  }
}

TEST_CASE_METHOD(JobRig, "A jobs file that can't be read stops the scheduler, and is left alone") {
  std::ignore = detach({add, counting_table(5000), "y=1"});
  end_scheduler(SIGTERM);
  std::string content = content_of(jobs_file());
  std::string message = "is damaged";
  SECTION("of a later version") {
    execute("PRAGMA user_version = 2");
    message = "has format version 2, and this release reads up to version 1";
  }
  SECTION("of another program") { execute("PRAGMA application_id = 7"); }
  SECTION("cut short") { write_file(jobs_file(), content.substr(0, content.size() / 2)); }
  SECTION("partly overwritten") { write_file(jobs_file(), content.replace(8192, 8192, 8192, 'x')); }
  SECTION("that is no database") { write_file(jobs_file(), std::string(5000, 'x')); }
  content = content_of(jobs_file());
  const Finished refused =
      run({find_program("kernelcast-scheduler"), {"--state-dir", jobs_file().parent_path()}});
  CHECK(refused.status.code == 1);
  CHECK_THAT(refused.err, Contains(jobs_file()) && Contains(message));
  CHECK(bool(content_of(jobs_file()) == content));
}

TEST_CASE_METHOD(JobRig, "Damage within a job's parts is an error, and never a wrong result") {
  const std::string job = detach({add, counting_table(3), "y=1"});
  end_scheduler(SIGTERM);
  execute("UPDATE parts SET data = zeroblob(length(data)) WHERE section = 4");
  cluster.restart_scheduler();
  const Finished waited = kernelcast({"jobs", "wait", job});
  CHECK(waited.status.code == 1);
  CHECK_THAT(waited.err, Contains("fails its checksum"));
}

TEST_CASE("The empty file that a refused first job leaves takes no room at the next start") {
  const TemporaryFolder folder;
  const auto path = write_file(folder.path() / "jobs.sqlite", "");
  jobs::Ledger ledger(path);
  CHECK(ledger.summaries().empty());
  CHECK(file_size(path) == 0);
  ledger.upload({jobs::new_job_id(), 0, {}, jobs::Header{.rows = 5}});
  CHECK(ledger.summaries().size() == 1);
}

TEST_CASE("An upload shows only once it is whole, and its repeats change nothing") {
  const TemporaryFolder folder;
  const auto path = folder.path() / "jobs.sqlite";
  const std::string job = jobs::new_job_id();
  const jobs::Upload first{job, 0, {part_of(jobs::Section::table, 0, "ab")}};
  const jobs::Upload last{job, 1, {part_of(jobs::Section::table, 2, "c")}, jobs::Header{.rows = 5}};
  jobs::Ledger(path).upload(first);

  jobs::Ledger ledger(path);
  ledger.upload(first);
  CHECK(ledger.summaries().empty());
  CHECK_THROWS_AS(ledger.summary(job), ArgumentError);
  SECTION("when it goes on") {
    for (const auto& upload : {last, last, first}) ledger.upload(upload);
    CHECK(ledger.summaries().size() == 1);
    CHECK(text_of(ledger.read_whole(job, jobs::Section::table).span()) == "abc");
  }
  SECTION("and is removed if it doesn't") {
    jobs::Database(path).execute("UPDATE jobs SET submitted_s = submitted_s - 4000");
    while (ledger.sweep(2)) {
    }
    CHECK_THROWS_WITH(ledger.upload(last), Contains("submit it again"));
    CHECK(ledger.summaries().empty());
  }
}

TEST_CASE("A row past its limit is refused as an argument, and fails alone as a result") {
  const Type type = Type::bytes();
  const std::int64_t small = 1;
  const auto large = static_cast<std::int64_t>(jobs::max_row_bytes) + 1;
  detail::MapResults results;
  Column& column = results.columns.emplace_back(type);
  column.append_blank(1, &small);
  column.append_blank(1, &large);
  CHECK(jobs::pack_arguments(results.columns, 0, 2).count == 1);
  CHECK_THROWS_AS(jobs::pack_arguments(results.columns, 1, 2), LimitError);

  jobs::Assembly assembly(std::vector<Port>{{"result", type}});
  for (const auto& finished : jobs::pack_results(results, 0, 2, "")) assembly.add(finished.part);
  CHECK(assembly.rows_done() == 2);
  REQUIRE(assembly.failures().size() == 1);
  CHECK(assembly.failures().at(1).kind == FailureKind::limit);
}

TEST_CASE("A job past the limit on their size or number is a LimitError") {
  const TemporaryFolder folder;
  const auto path = folder.path() / "jobs.sqlite";
  jobs::Ledger ledger(path);
  const std::string job = jobs::new_job_id();
  ledger.upload({job, 0, {part_of(jobs::Section::table, 0, "a")}});
  jobs::Database(path).execute(fmt::format("UPDATE jobs SET size_bytes = {}", jobs::max_job_bytes));
  CHECK_THROWS_AS(ledger.upload({job, 1, {part_of(jobs::Section::table, 1, "b")}}), LimitError);

  jobs::Database(path).execute(
      fmt::format("WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
                  "INSERT INTO jobs (id, state, submitted_s) SELECT i, 2, 0 FROM n",
                  jobs::max_jobs));
  CHECK_THROWS_AS(ledger.upload({jobs::new_job_id()}), LimitError);
  ledger.remove(job);
  CHECK_NOTHROW(ledger.upload({jobs::new_job_id()}));
}

}  // namespace kernelcast::testing
