// One connection's work on a job: it starts runs of rows, and packs those that end.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "client/completions.hpp"
#include "client/session.hpp"
#include "jobs/ledger.hpp"
#include "jobs/plan.hpp"

namespace kernelcast::jobs {

/// Calls throw whatever stops the job as a whole. A ClusterError or Cancelled is never a row's
/// fault, and another sitting may fare better.
class Sitting {
 public:
  /// The tag of each run that ends goes to `completions`. None is 0.
  Sitting(detail::Session& session, Ledger& ledger, std::string job,
          std::shared_ptr<detail::Completions> completions);

  /// Starts what the cluster has room for. Returns the rows that were refused at once.
  std::vector<Finished> start_runs();
  /// The run's rows, or none if the tag is not of a run that is under way.
  std::vector<Finished> on_ended(std::uint64_t tag);
  /// Stops the runs of several rows that take too long, so that a slow row ends up alone.
  void split_overdue();

 private:
  struct Run {
    Range range;
    Time started;
    std::shared_ptr<detail::Job> map;
    bool saw_loss = false;  ///< A worker left while it was under way.
  };

  void watch_workers(Time now);
  void load_arguments(std::int64_t row);
  [[nodiscard]] std::vector<detail::MapOperand> operands_of(Range range) const;
  std::string keep_printed(std::string text);

  detail::Session& session_;
  Ledger& ledger_;
  std::string job_;
  std::shared_ptr<detail::Completions> completions_;
  TaskOptions options_;
  Plan plan_;
  std::shared_ptr<const detail::RemoteKernel> kernel_;
  Shared shared_;  ///< One that is large is left empty, and is in `puts_`.
  std::map<std::size_t, detail::ResultOf> puts_;

  Range loaded_;
  std::vector<Column> arguments_;  ///< Of the rows in `loaded_`.
  std::size_t row_bytes_ = 0;

  std::map<std::uint64_t, Run> runs_;  ///< By tag, and so oldest first.
  std::uint64_t last_tag_ = 0;
  std::uint64_t slots_ = 0;  ///< The cluster's, at the last look.
  std::size_t printed_bytes_ = 0;
};

}  // namespace kernelcast::jobs
