// `kernelcast explain`: why a kernel last compiled, where it is loaded, and why tasks wait.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/aligned.hpp"
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/json_list.hpp"
#include "cli/json_writer.hpp"
#include "cli/kernel.hpp"
#include "cli/output.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_inventory.hpp"
#include "kernel_registry/native_cache.hpp"

namespace kernelcast::cli {
namespace {

struct Findings {
  const NamedKernel& kernel;
  std::vector<NativeEntry> cached;
  std::optional<wire::Explanation> cluster;
};

const char* word_for(std::optional<wire::KernelState> state) {
  if (!state) return "absent";
  if (*state == wire::KernelState::received) return "compiling";
  return *state == wire::KernelState::ready ? "loaded" : "declined";
}

std::string delays_text(const std::vector<wire::Delay>& delays) {
  std::string text;
  for (const wire::Delay& delay : delays) {
    text += printable(fmt::format("{}: {} not started after {:.0f} s: {}", delay.kernel,
                                  counted(delay.tasks, "task"), delay.waited_s, delay.reason)) +
            '\n';
  }
  return text;
}

std::string cluster_text(const wire::Explanation& cluster) {
  if (!cluster.known) return "The cluster doesn't have it.\n";
  std::string text = cluster.names.empty()
                         ? "The cluster has it.\n"
                         : printable(fmt::format("The cluster has it, published as {}.",
                                                 fmt::join(cluster.names, ", "))) +
                               '\n';
  text += delays_text(cluster.delays);
  if (cluster.workers.empty()) return text + "No workers\n";
  Rows rows{{"WORKER", "CPU", "STATE", "WHY"}};
  for (const auto& worker : cluster.workers) {
    rows.push_back({printable(worker.name), printable(worker.cpu), word_for(worker.state),
                    printable(worker.reason)});
  }
  return text + aligned(rows, rows.front().size());
}

std::string text_of(const Findings& findings) {
  const Definition& definition = findings.kernel.definition();
  std::string text = printable(definition.name + describe(definition.signature)) + "\nID " +
                     definition.id.hex() + "\n\n";
  if (const auto& history = findings.kernel.history()) {
    text += fmt::format("Its source was last compiled at {}:\n", local_time(history->when_s));
    for (const std::string& reason : history->reasons) text += "  " + printable(reason) + '\n';
    if (history->previous_id) {
      text += *history->previous_id == definition.id
                  ? "Its ID stayed the same, so no worker had to compile it again.\n"
                  : fmt::format("Its ID before was {}.\n", history->previous_id->hex());
    }
    text += '\n';
  }
  text += findings.cached.empty() ? "This host's cache has no native code for it.\n"
                                  : "This host's cache has native code for it:\n";
  for (const NativeEntry& entry : findings.cached) {
    text += fmt::format("  for {}, compiled at {}: {}\n", printable(entry.cpu),
                        local_time(entry.compiled_s), printable(entry.reason));
  }
  return text + '\n' +
         (findings.cluster ? cluster_text(*findings.cluster) : "No cluster is named.\n");
}

std::string json_strings(const std::vector<std::string>& texts) {
  return json_list(texts, [](const std::string& text) { return json_string(text); });
}

std::string json_of(const SourceHistory& history) {
  return fmt::format(R"({{"time": {}, "reasons": {}, "previous_id": {}}})", history.when_s,
                     json_strings(history.reasons),
                     history.previous_id ? json_string(history.previous_id->hex()) : "null");
}

std::string json_of(const std::vector<wire::Delay>& delays) {
  return json_list(delays, [](const wire::Delay& delay) {
    return fmt::format(R"({{"name": {}, "tasks": {}, "seconds": {:.3f}, "reason": {}}})",
                       json_string(delay.kernel), delay.tasks, delay.waited_s,
                       json_string(delay.reason));
  });
}

std::string json_of(const wire::Explanation& cluster) {
  const auto workers = json_list(cluster.workers, [](const wire::Explanation::Worker& worker) {
    return fmt::format(R"({{"name": {}, "cpu": {}, "state": "{}", "reason": {}}})",
                       json_string(worker.name), json_string(worker.cpu), word_for(worker.state),
                       json_string(worker.reason));
  });
  return fmt::format(R"({{"known": {}, "names": {}, "workers": {}, "waiting": {}}})", cluster.known,
                     json_strings(cluster.names), workers, json_of(cluster.delays));
}

std::string json_of(const Findings& findings) {
  const auto cached = json_list(findings.cached, [](const NativeEntry& entry) {
    return fmt::format(R"({{"cpu": {}, "time": {}, "reason": {}}})", json_string(entry.cpu),
                       entry.compiled_s, json_string(entry.reason));
  });
  const Definition& definition = findings.kernel.definition();
  const auto& history = findings.kernel.history();
  return fmt::format(R"({{"kernel": "{}", "name": {}, "source": {}, "cache": {}, "cluster": {}}})"
                     "\n",
                     definition.id.hex(), json_string(definition.name),
                     history ? json_of(*history) : "null", cached,
                     findings.cluster ? json_of(*findings.cluster) : "null");
}

}  // namespace

Exit explain_command(const Request& request) {
  if (request.kernel.empty()) {
    const std::vector<wire::Delay> delays = connect(request)->explain({}).delays;
    if (request.json) {
      print(fmt::format("{{\"waiting\": {}}}\n", json_of(delays)));
    } else {
      print(delays.empty() ? "No task is waiting.\n" : delays_text(delays));
    }
    return Exit::done;
  }
  NamedKernel kernel(request);
  const KernelId& id = kernel.definition().id;
  Findings findings{kernel,
                    native_entries(request.cache_dir.value_or(default_cache_dir()), id.hex())};
  if (cluster_file_of(request)) findings.cluster = kernel.session().explain(id);
  print(request.json ? json_of(findings) : text_of(findings));
  return Exit::done;
}

}  // namespace kernelcast::cli
