// The keeper's decisions, without I/O: how many jobs to submit, when to ask Slurm, when to give up.
#pragma once

#include <map>

#include "cli/slurm_script.hpp"
#include "support/time.hpp"
#include "wire/activity.hpp"

namespace kernelcast::cli::slurm {

class Fleet {
 public:
  /// It gives up when a job fails, then its replacement, then that one's.
  static constexpr int most_failed_rounds = 3;

  explicit Fleet(const Plan& plan) : plan_(plan), time_limit_(plan.sbatch.time_limit) {}

  void on_overview(const wire::activity::Overview& overview, Time now);
  /// Takes over the jobs that it doesn't know. Returns those that have newly failed.
  std::vector<FailedJob> on_jobs(const std::vector<Job>& jobs, Time now);
  void on_submitted(JobId id, Time now);
  /// For a worker that may have come and gone between two overviews.
  void on_joined(JobId id, Time now);
  /// A tool failed, so Slurm may have a job that nobody was told of.
  void on_trouble(Time now);
  void on_pending_cancelled(Time now);

  [[nodiscard]] std::size_t jobs_to_submit() const;
  [[nodiscard]] bool should_cancel_pending(Time now) const;
  [[nodiscard]] bool should_ask_slurm(Time now) const { return now >= next_query_; }
  [[nodiscard]] bool gave_up() const { return failed_rounds_ >= most_failed_rounds; }
  [[nodiscard]] std::set<JobId> live() const;
  /// The user's, else the one that Slurm gave the latest job.
  [[nodiscard]] std::optional<std::chrono::seconds> time_limit() const { return time_limit_; }

 private:
  struct Member {
    std::uint64_t round = 0;  ///< The one in which it was submitted.
    bool pending = true;
    bool present = false;  ///< Its worker is in the cluster.
    bool proven = false;   ///< Its worker has stayed long enough to show that the options work.
    std::optional<Time> joined;
  };

  /// Returns whether it failed.
  bool on_ended(const Member& member, const std::string& state);
  void ask_soon(Time now);
  void ask_later(Time now);
  [[nodiscard]] std::size_t jobs_for_queue() const;

  const Plan& plan_;
  std::optional<std::chrono::seconds> time_limit_;
  std::map<JobId, Member> members_;

  /// Each failure starts a round, in which jobs go one at a time until a worker joins.
  std::uint64_t round_ = 0;
  bool wary_ = false;
  int failed_rounds_ = 0;

  bool knows_jobs_ = false;
  Time next_query_;
  Clock::duration query_pause_{};

  std::uint32_t slots_each_ = 0;  ///< 0 until a job or a worker shows it.
  std::uint64_t last_wanted_slots_ = 0;
  std::uint64_t short_of_slots_ = 0;
  Time last_queue_;  ///< When tasks last waited for a slot.
};

}  // namespace kernelcast::cli::slurm
