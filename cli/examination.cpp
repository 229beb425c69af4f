#include "cli/examination.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <optional>
#include <sstream>
#include <thread>

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/process.hpp"
#include "support/time.hpp"

namespace kernelcast::cli {
namespace {

std::string end_of(const Descriptor& file, off_t most_bytes) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return {};
  const off_t size_bytes = std::min(status.st_size, most_bytes);
  std::string text(static_cast<std::size_t>(size_bytes), '\0');
  const ssize_t count = ::pread(file.get(), text.data(), text.size(), status.st_size - size_bytes);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return text;
}

/// Empty if it had to be killed. It isn't waited for then: a dead file server may hold it for ever.
std::optional<ExitStatus> wait_or_kill(pid_t child, std::chrono::seconds limit) {
  for (const Time deadline = Clock::now() + limit; Clock::now() < deadline;) {
    int status = 0;
    if (::waitpid(child, &status, WNOHANG) != 0) {
      return WIFSIGNALED(status) ? ExitStatus{0, WTERMSIG(status)}
                                 : ExitStatus{WEXITSTATUS(status), 0};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  ::kill(child, SIGKILL);
  return std::nullopt;
}

}  // namespace

std::string last_words_in(const Descriptor& file) {
  std::string text = end_of(file, 1000);
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

std::vector<Finding> Examination::run(const Plan& plan) {
  // If it was ignored by whoever started this program, no child's status could be had.
  std::signal(SIGCHLD, SIG_DFL);
  const Examination examination;
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) throw_errno("can't start a process for a check");
  if (child == 0) examination.work_as_child(plan, parent);

  const auto status = wait_or_kill(child, plan.limit);
  std::vector<Finding> findings = examination.findings();
  if (!status || !status->ok()) {
    findings.push_back({plan.check, Verdict::failed,
                        status ? "the check ended with " + status->describe()
                               : fmt::format("the check didn't end in {} s", plan.limit.count()),
                        plan.remedy});
  }
  return findings;
}

void Examination::work_as_child(const Plan& plan, pid_t parent) const {
  follow_parent(parent, SIGKILL);
  ::dup2(output_.get(), STDOUT_FILENO);
  ::dup2(output_.get(), STDERR_FILENO);
  try {
    plan.work(*this);
  } catch (const std::exception& error) {
    report({plan.check, Verdict::failed, error.what(), plan.remedy});
  }
  ::_exit(0);
}

// A finding is its verdict as a byte, then three texts that each end in a NUL.
void Examination::report(const Finding& finding) const {
  std::string record(1, static_cast<char>(finding.verdict));
  for (std::string text : {finding.check, finding.detail, finding.remedy}) {
    std::ranges::replace(text, '\0', '?');
    record += text + '\0';
  }
  write_all(findings_.get(), bytes_of(record), "a check's finding");
}

std::vector<Finding> Examination::findings() const {
  std::istringstream records(end_of(findings_, off_t{1} << 30));
  std::vector<Finding> found;
  for (char verdict = 0; records.get(verdict);) {
    Finding& finding = found.emplace_back(Finding{.verdict = static_cast<Verdict>(verdict)});
    for (std::string* text : {&finding.check, &finding.detail, &finding.remedy}) {
      std::getline(records, *text, '\0');
    }
  }
  return found;
}

std::string Examination::printed() const { return last_words_in(output_); }

}  // namespace kernelcast::cli
