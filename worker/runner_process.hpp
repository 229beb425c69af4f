// One runner as its worker sees it: a child process and the memory that they share.
#pragma once

#include <filesystem>
#include <functional>
#include <unordered_map>
#include <vector>

#include "support/process.hpp"
#include "worker/mailbox.hpp"
#include "worker/output_reader.hpp"
#include "worker/shared_memory.hpp"

namespace kernelcast::worker {

/// Trusts nothing that the runner writes, as a kernel may have written it.
class RunnerProcess {
 public:
  using FindCode = std::function<int(KernelRef)>;

  /// The runner ends with the thread that calls this.
  explicit RunnerProcess(const std::filesystem::path& program);

  /// Readable when the runner has become idle.
  [[nodiscard]] int socket() const { return sockets_.first.get(); }
  OutputReader& output() { return output_; }
  Process& process() { return process_; }
  [[nodiscard]] std::size_t kernels_loaded() const { return loaded_.size(); }

  /// These five are those of Runners. A batch that can't be delivered ends the runner.
  void start(std::span<const Task> batch, const FindCode& find_code);
  std::size_t seal();
  [[nodiscard]] std::size_t started() const { return board_.claims.load().started; }
  [[nodiscard]] std::optional<Time> running_since() const;
  std::optional<Runners::Result> result(std::size_t index);

  /// To be called when it is idle. Charges what it has grown by to the kernels that were new to it.
  void measure_new_kernels();
  void let_go(KernelRef kernel);
  /// What kernels that were let go of took when they were loaded and set up.
  [[nodiscard]] std::size_t wasted_bytes() const { return wasted_bytes_; }

  /// Gives back the memory of an unusually large batch, once its results have been read.
  void release_memory();

  /// The cause of its death, as the failure of the task that it was on.
  [[nodiscard]] Failure crash(const ExitStatus& status) const;

 private:
  struct Loaded {
    std::size_t memory_bytes = 0;
    bool wanted = true;
  };

  [[nodiscard]] std::size_t private_bytes() const;
  void write_inbox(std::span<const Task> batch);

  std::pair<Descriptor, Descriptor> sockets_;
  Descriptor board_file_;
  Descriptor inbox_file_;
  Descriptor outbox_file_;
  Mapping board_mapping_;
  mailbox::Board& board_;
  SharedSink inbox_;
  Mapping outbox_;
  std::size_t outbox_used_bytes_ = 0;
  std::unordered_map<KernelRef, Loaded> loaded_;
  std::vector<KernelRef> unmeasured_;
  std::size_t bytes_before_loading_ = 0;
  std::size_t wasted_bytes_ = 0;
  std::optional<Failure> undelivered_;
  OutputReader output_;
  Process process_;
};

}  // namespace kernelcast::worker
