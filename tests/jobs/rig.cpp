#include "rig.hpp"

#include <fstream>

#include <fmt/core.h>

#include "jobs/database.hpp"

namespace kernelcast::testing {

std::string JobDesk::detach(std::vector<std::string> words) const {
  words.insert(words.begin(), {"map", "--detach"});
  const Finished finished = kernelcast(std::move(words));
  if (!finished.status.ok() || finished.out.find('\n') != finished.out.size() - 1) {
    throw Error("no job was printed: " + finished.out + finished.err);
  }
  return finished.out.substr(0, finished.out.size() - 1);
}

nlohmann::json JobDesk::summary(const std::string& job) const {
  const Finished finished = kernelcast({"jobs", "list", job, "--json"});
  if (!finished.status.ok()) throw Error(finished.err);
  return nlohmann::json::parse(finished.out).at("jobs").at(0);
}

std::int64_t JobDesk::rows_done(const std::string& job) const { return summary(job).at("done"); }

std::string JobDesk::counting_table(int rows) const {
  std::string text = "x\n";
  for (int row = 0; row < rows; ++row) text += std::to_string(row) + '\n';
  return write("counting.csv", text);
}

std::string JobDesk::detach_gated(int rows, int slow_row) const {
  const std::string source = write("triple.c", R"(
    #include <unistd.h>
    long triple(long x, long slow, const char *gate) {
      while (x == slow && access(gate, F_OK) != 0) usleep(2000);
      return 3 * x;
    })");
  return detach(
      {source, counting_table(rows), fmt::format("slow={}", slow_row), "gate=" + path("gate")});
}

std::string JobDesk::tripled(int rows) {
  std::string text = "x,result,error\n";
  for (int row = 0; row < rows; ++row) text += fmt::format("{},{},\n", row, 3 * row);
  return text;
}

ExitStatus JobRig::end_scheduler(int signal) {
  cluster.scheduler().signal(signal);
  return cluster.scheduler().wait();
}

void JobRig::execute(const std::string& sql) const {
  std::ofstream(jobs_file(), std::ios::app).close();
  jobs::Database(jobs_file()).execute(sql);
}

}  // namespace kernelcast::testing
