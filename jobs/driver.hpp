// The thread that runs one job as a client of the scheduler, and holds its rows until they are
// saved.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "client/completions.hpp"
#include "jobs/ledger.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::jobs {

/// For one owner's thread. Destroying it cancels the rows that are under way.
class Driver {
 public:
  struct Surroundings {
    Ledger& ledger;
    wire::ClusterFile cluster;
    std::filesystem::path cache_dir;
    /// Is called on the driver's thread when there is something to save.
    std::function<void()> on_news;
  };

  Driver(Surroundings surroundings, std::string job);
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver();

  /// Has the thread end soon, without waiting for it.
  void stop();
  /// Writes the rows that have ended, and a failure of the whole, to the ledger. If it can't, it
  /// returns false and keeps them, and no more rows start until a later call succeeds.
  bool save();
  /// What holds the job up, or nothing.
  [[nodiscard]] std::string trouble() const;

 private:
  void run();
  void sit();
  void add(std::vector<Finished> finished);
  [[nodiscard]] bool has_room() const;
  void note(std::string& trouble, const std::string& text);

  Surroundings surroundings_;
  std::string job_;
  std::shared_ptr<detail::Completions> completions_ = std::make_shared<detail::Completions>();
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;
  std::vector<Finished> unsaved_;  ///< Each stays until it is in the ledger.
  std::size_t unsaved_bytes_ = 0;
  std::optional<Failure> failure_;
  std::string saving_trouble_;
  std::string running_trouble_;

  std::thread thread_;
};

}  // namespace kernelcast::jobs
