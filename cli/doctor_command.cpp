// `kernelcast doctor`: runs each check, and says how to mend what it finds.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/doctor.hpp"
#include "cli/json_list.hpp"
#include "cli/output.hpp"
#include "cli/text.hpp"
#include "kernel_registry/native_cache.hpp"
#include "support/programs.hpp"

namespace kernelcast::cli {
namespace {

using namespace std::chrono_literals;

const char* name_of(Verdict verdict) {
  constexpr std::array names{"ok", "skipped", "warning", "failed"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string text_of_finding(const Finding& finding) {
  std::string body = printable(finding.detail, "\n");
  if (!finding.remedy.empty()) body += "\nTo mend: " + printable(finding.remedy);
  std::string text = fmt::format("{:<9}{:<14}", name_of(finding.verdict), finding.check);
  const std::string line_break = '\n' + std::string(text.size(), ' ');
  for (const char letter : body) text += letter == '\n' ? line_break : std::string(1, letter);
  return text + '\n';
}

std::string json_of_finding(const Finding& finding) {
  return fmt::format(R"({{"check": {}, "status": "{}", "detail": {}, "remedy": {}}})",
                     json_string(finding.check), name_of(finding.verdict),
                     json_string(finding.detail),
                     finding.remedy.empty() ? "null" : json_string(finding.remedy));
}

class Doctor {
 public:
  explicit Doctor(const Request& request) : request_(request) {}

  Exit run() {
    examine_install();
    examine_cache();
    const bool host_is_sound = count(Verdict::failed) == 0;
    const bool reachable = examine_cluster();
    conclude();
    if (host_is_sound && !reachable) return Exit::unreachable;
    return count(Verdict::failed) == 0 ? Exit::done : Exit::failed;
  }

 private:
  void add(const Finding& finding) {
    findings_.push_back(finding);
    if (!request_.json) print(text_of_finding(finding));
  }

  /// Whether nothing failed.
  bool examine(const Examination::Plan& plan) {
    const std::size_t before = count(Verdict::failed);
    for (const Finding& finding : Examination::run(plan)) add(finding);
    return count(Verdict::failed) == before;
  }

  [[nodiscard]] std::size_t count(Verdict verdict) const {
    return static_cast<std::size_t>(std::ranges::count(findings_, verdict, &Finding::verdict));
  }

  /// Whether it can be used.
  bool examine_program(const char* name) {
    examine({"programs", "install Kernelcast again, so that its programs are together", 30s,
             [=](const Examination& examination) { check_program(examination, name); }});
    return findings_.back().verdict == Verdict::ok;
  }

  void examine_install() {
    bool others_start = true;
    for (const char* name : {"kernelcast-scheduler", "kernelcast-worker", "kernelcast-runner"}) {
      others_start = examine_program(name) && others_start;
    }
    if (!examine_program("kernelcast-compiler")) {
      add({"compiler", Verdict::skipped, "it needs kernelcast-compiler"});
    } else if (examine({"compiler",
                        "see that no `ulimit`, KERNELCAST_COMPILE_TIMEOUT or "
                        "KERNELCAST_COMPILE_MEMORY is too tight; else install Kernelcast again",
                        60s, check_compiler}) &&
               others_start) {
      examine(
          {"local run",
           "see that TMPDIR, or else /tmp, is a folder that you can write to, and that `ulimit` "
           "allows more processes and files",
           60s, check_embedded_cluster});
      return;
    }
    add({"local run", Verdict::skipped, "it needs the programs and the compiler"});
  }

  void examine_cache() {
    examine({"cache",
             "set KERNELCAST_CACHE_DIR to a folder that has room and that only you can write to. "
             "Until then kernels run, but are compiled again each time",
             20s, [&](const Examination& examination) {
               const auto& given = request_.cache_dir;
               check_cache(examination,
                           anchored(given ? std::filesystem::path(*given) : default_cache_dir()));
             }});
  }

  /// False if one is named, and none of its addresses answered.
  bool examine_cluster() {
    const auto file = cluster_file_of(request_);
    if (!file) {
      add({"cluster file", Verdict::skipped,
           "none is named by --cluster or KERNELCAST_CLUSTER, so clients start their own cluster"});
      return true;
    }
    examine({"connection",
             "see that the cluster file can be read, and that the name server and the scheduler "
             "answer",
             30s, [&](const Examination& examination) { check_cluster(examination, *file); }});
    return std::ranges::any_of(findings_, [](const Finding& finding) {
      return finding.check == "connection" && finding.verdict == Verdict::ok;
    });
  }

  void conclude() const {
    const std::size_t failed = count(Verdict::failed);
    if (!request_.json) {
      return print(fmt::format("\nKernelcast {}: {}, {}\n", version(), counted(failed, "failure"),
                               counted(count(Verdict::warning), "warning")));
    }
    print(fmt::format("{{\"version\": \"{}\", \"ok\": {}, \"checks\": {}}}\n", version(),
                      failed == 0, json_list(findings_, json_of_finding)));
  }

  const Request& request_;
  std::vector<Finding> findings_;
};

}  // namespace

Exit doctor_command(const Request& request) { return Doctor(request).run(); }

}  // namespace kernelcast::cli
