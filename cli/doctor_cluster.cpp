// `kernelcast doctor`: whether the cluster file is sound, and leads to a scheduler with workers.
#include <algorithm>
#include <future>
#include <optional>

#include <fmt/core.h>
#include <sys/stat.h>

#include "cli/doctor.hpp"
#include "cli/text.hpp"
#include "client/embedded_cluster.hpp"
#include "client/session.hpp"
#include "kernel_registry/native_cache.hpp"

namespace kernelcast::cli {
namespace {

namespace fs = std::filesystem;

/// Each takes a few threads while it is tried.
constexpr std::size_t most_addresses = 32;

constexpr const char* fresh_copy =
    "copy cluster.json anew from the scheduler's --state-dir, with mode 0600";

std::string remedy_for_file(std::string_view problem) {
  if (mentions(problem, "No such file")) {
    return "start kernelcast-scheduler, which writes cluster.json in its --state-dir, and name "
           "that with --cluster or KERNELCAST_CLUSTER";
  }
  if (mentions(problem, "Permission denied")) return "ask its owner for a copy, with mode 0600";
  if (mentions(problem, "this release reads")) return "install the scheduler's version here";
  if (mentions(problem, "Is a directory")) return "name the cluster.json in that folder";
  return fresh_copy;
}

Finding about_mode(const fs::path& file) {
  struct stat status{};
  const bool regular = ::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  const bool open_to_all = (status.st_mode & (S_IROTH | S_IWOTH)) != 0;
  if (!regular || (!open_to_all && (status.st_mode & (S_IRGRP | S_IWGRP)) == 0)) {
    return {"cluster file", Verdict::ok, file.string()};
  }
  // A group may share a cluster on purpose.
  return {"cluster file", open_to_all ? Verdict::failed : Verdict::warning,
          fmt::format(
              "{} has mode {:04o}, so it is open to {}. Whoever can read it can run code on "
              "every worker",
              file.string(), status.st_mode & ACCESSPERMS, open_to_all ? "all users" : "its group"),
          fmt::format("chmod 600 {}", shell_word(file.string()))};
}

struct Attempt {
  std::string address;
  std::optional<Status> status;
  std::string trouble;
};

Attempt try_address(wire::ClusterFile cluster, const fs::path& file, const std::string& address) {
  cluster.addresses = {address};
  try {
    const wire::Destination destination{std::move(cluster), file, wire::Seconds()};
    return {address, detail::Session(nullptr, destination, default_cache_dir()).status()};
  } catch (const Error& error) {
    // After the heading comes a line for each way that was tried.
    const std::string_view reason = error.what();
    const std::size_t start = reason.find(address);
    return {address, std::nullopt,
            std::string(start == std::string_view::npos ? reason : reason.substr(start))};
  }
}

std::string remedy_for(const Attempt& attempt) {
  const std::string& trouble = attempt.trouble;
  if (mentions(trouble, "protocol version")) {
    return "install the same version of Kernelcast here as on the scheduler's host, and restart "
           "the scheduler if it is the older";
  }
  if (mentions(trouble, "cluster file's key")) return fresh_copy;
  if (mentions(trouble, "can't resolve")) {
    return "start the scheduler with a --listen address that this host knows, and copy "
           "cluster.json anew";
  }
  if (attempt.address.starts_with("ipc://")) {
    return "start the scheduler. This address serves only its own user on its own host; for "
           "others, give it --listen HOST:PORT";
  }
  if (mentions(trouble, "no answer")) {
    return "let this port through the firewall, and see that the scheduler isn't suspended";
  }
  return "start the scheduler; if it runs, copy cluster.json anew, and see that its --listen "
         "address can be reached from this host";
}

Finding about_workers(const Status& status) {
  if (status.workers.empty()) {
    return {"workers", Verdict::warning, "the cluster has no workers, so tasks will wait",
            "run `kernelcast-worker --cluster FILE` on each host, or `kernelcast slurm start`"};
  }
  std::size_t slots = 0;
  for (const Status::Worker& worker : status.workers) slots += worker.slots;
  return {"workers", Verdict::ok,
          counted(status.workers.size(), "worker") + " with " + counted(slots, "slot")};
}

void check_connection(const Examination& examination, const wire::ClusterFile& cluster,
                      const fs::path& file) {
  std::vector<std::shared_future<Attempt>> attempts;
  for (const std::string& address : cluster.addresses) {
    if (attempts.size() == most_addresses) break;
    attempts.emplace_back(std::async(std::launch::async, try_address, cluster, file, address));
  }
  const auto reached = std::ranges::find_if(
      attempts, [](const auto& each) { return each.get().status.has_value(); });
  for (const auto& future : attempts) {
    const Attempt& attempt = future.get();
    if (attempt.status) {
      examination.report({"connection", Verdict::ok, attempt.address + " answers"});
    } else if (reached == attempts.end()) {
      examination.report({"connection", Verdict::failed, attempt.trouble, remedy_for(attempt)});
    } else {
      examination.report({"connection", Verdict::warning, attempt.trouble,
                          "one address that answers is enough. For a host that needs this one, " +
                              remedy_for(attempt)});
    }
  }
  if (reached != attempts.end()) examination.report(about_workers(*reached->get().status));
}

}  // namespace

void check_cluster(const Examination& examination, const fs::path& file) {
  wire::ClusterFile cluster;
  try {
    cluster = wire::read_cluster_file(file);
  } catch (const ClusterError& error) {
    const std::string problem = error.what();
    examination.report({"cluster file", Verdict::failed,
                        problem.substr(0, problem.rfind(". Use the")), remedy_for_file(problem)});
    return examination.report({"connection", Verdict::skipped, "it needs the cluster file"});
  }
  examination.report(about_mode(file));
  check_connection(examination, cluster, file);
}

}  // namespace kernelcast::cli
