// A connection to a cluster, for callers that learn a kernel's types at run time: the typed C++
// interface and the command line are both built on it.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>
#include <kernelcast/types.hpp>

#include "kernel_registry/definition.hpp"
#include "support/failure.hpp"
#include "wire/column.hpp"

namespace kernelcast::detail {

class Engine;

/// A kernel that the cluster holds for one session.
class RemoteKernel {
 public:
  [[nodiscard]] const Definition& definition() const;
  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& results() const;
  /// True if it was found by ID, and those who defined it gave its parts different names. Matching
  /// parameters or fields by name would then be a guess.
  [[nodiscard]] bool labels_conflict() const;
};

struct MapResults {
  /// One for each of the kernel's results, with all rows. A row that failed is blank.
  std::vector<Column> columns;
  /// By row. The messages name the kernel but not the row.
  std::map<std::int64_t, Failure> failures;
};

/// A task or a `map`, from submission on. Destroying it cancels what hasn't finished.
class Job {
 public:
  [[nodiscard]] bool done() const;
  /// Returns `done()`. Without a limit it waits as long as it takes.
  bool wait(std::optional<std::chrono::nanoseconds> limit = std::nullopt) const;
  bool cancel();

  /// These three wait first. A task's results, one for each of the kernel's; throws its failure.
  [[nodiscard]] std::vector<Value> values() const;
  /// A map's results. Throws only a failure of the whole: a kernel that doesn't compile, say.
  [[nodiscard]] const MapResults& rows() const;
  [[nodiscard]] Timing timing() const;

  /// How many of a map's rows have ended, well or badly.
  [[nodiscard]] std::int64_t rows_done() const;
};

/// Safe to use from many threads. Every call throws a ClusterError once the cluster is gone.
class Session {
 public:
  /// Throws a ClusterError that lists the addresses tried, or says what is wrong with the file.
  static std::unique_ptr<Session> connect(const std::filesystem::path& cluster_file);
  static std::unique_ptr<Session> embedded(const ClusterOptions& options);
  ~Session();

  /// Returns once the scheduler holds the definition, uploading it if nobody has.
  std::shared_ptr<const RemoteKernel> add(Definition definition);
  /// By a unique prefix of its ID, of 8 hex digits or more. Throws an ArgumentError if there is
  /// none.
  std::shared_ptr<const RemoteKernel> find(const std::string& reference);

  /// `arguments` have exactly the types of `kernel->inputs()`. Throws an ArgumentError if their
  /// number or their extents are wrong.
  std::shared_ptr<Job> submit(const std::shared_ptr<const RemoteKernel>& kernel,
                              std::span<const ValueView> arguments, const TaskOptions& options);
  /// Likewise, with a column for each input: whole, or of `rows` rows, which may be none. A row
  /// whose own extents are wrong fails alone.
  std::shared_ptr<Job> map(const std::shared_ptr<const RemoteKernel>& kernel,
                           std::vector<Column> arguments, std::int64_t rows,
                           const TaskOptions& options);

  Status status();
  /// Ends the scheduler and its workers.
  void stop_cluster();
};

}  // namespace kernelcast::detail
