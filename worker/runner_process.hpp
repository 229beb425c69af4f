// One runner as its worker sees it: a child process and the memory that they share.
#pragma once

#include <deque>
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
  struct Settings {
    std::filesystem::path program;
    std::uint64_t descriptors = 0;  ///< Its soft limit.
    std::uint64_t spare_bytes = 0;  ///< Of shared memory that it may keep to use again.
  };

  /// Where a batch's code and large values come from.
  struct Supplies {
    std::function<int(KernelRef)> find_code;
    std::function<store::Blob(ValueId)> find_blob;
    std::function<bool()> short_of_memory;
  };

  enum class News : std::uint8_t { none, idle, dying, closed };

  /// The runner ends with the thread that calls this.
  explicit RunnerProcess(const Settings& settings);

  /// Readable when `hear` has something to take.
  [[nodiscard]] int socket() const { return sockets_.first.get(); }
  /// Takes one notice, if there is any.
  News hear();
  OutputReader& output() { return output_; }
  Process& process() { return process_; }
  [[nodiscard]] std::size_t kernels_loaded() const { return loaded_.size(); }

  /// These five are those of Runners. A batch that can't be delivered ends the runner.
  void start(const Batch& batch, const Supplies& supplies);
  std::size_t seal();
  [[nodiscard]] std::size_t started() const;
  [[nodiscard]] std::optional<Time> running_since() const;
  std::optional<Runners::Result> result(std::size_t index);

  /// To be called when it is idle. Charges what it has grown by to the kernels that were new to it.
  void measure_new_kernels();
  void let_go(KernelRef kernel);
  /// What kernels that were let go of took when they were loaded and set up.
  [[nodiscard]] std::size_t wasted_bytes() const { return wasted_bytes_; }

  /// Lets go of a batch's large values, and of the boxes' memory if it was unusually large, once
  /// its results have been read.
  void release_memory();

  /// Kills it if a kernel has made it into another program.
  void check_program();
  /// Whether it has been stopped since the last call, and could go on. One that couldn't is killed.
  bool check_stopped();
  /// How it will end, once it is `dying` or has been killed.
  [[nodiscard]] ExitStatus foretold_status() const;
  /// The cause of its death, as the failure of the task that it was on.
  [[nodiscard]] Failure crash(const ExitStatus& status) const;

 private:
  struct Loaded {
    std::size_t memory_bytes = 0;
    bool wanted = true;
  };

  struct Expected {
    std::uint32_t rows = 0;
    bool follows = false;
  };

  /// On this host, since it started. Empty if Linux doesn't tell.
  static std::optional<std::uint64_t> count_oom_kills();
  /// Empty once it is ending.
  [[nodiscard]] std::optional<ino_t> program() const;
  void kill_for(std::string offence);
  [[nodiscard]] std::size_t private_bytes() const;
  bool send_kernels(const Batch& batch, const Supplies& supplies);
  bool send_blobs_and_run(bool thrifty);
  [[nodiscard]] bool is_possible(const mailbox::Report& report, std::size_t index) const;
  /// False if the runner sent no such blob.
  bool take_blob(std::uint64_t size_bytes, Runners::Result& result);

  std::pair<Descriptor, Descriptor> sockets_;
  Descriptor board_file_;
  Descriptor inbox_file_;
  Descriptor outbox_file_;
  Mapping board_mapping_;
  mailbox::Board& board_;
  SharedSink inbox_;
  Mapping outbox_;
  std::size_t outbox_used_bytes_ = 0;
  std::vector<Expected> expected_;  ///< Of each task of the batch.
  /// The runner keeps only their mappings, which don't stop a segment from being used again.
  std::vector<store::Blob> inputs_;
  std::deque<Descriptor> results_;  ///< Large ones that have come, and haven't been asked for.
  Buffer payload_;                  ///< Of the last large result.
  std::unordered_map<KernelRef, Loaded> loaded_;
  std::vector<KernelRef> unmeasured_;
  std::size_t bytes_before_loading_ = 0;
  std::size_t wasted_bytes_ = 0;
  std::uint32_t batches_ = 0;
  bool damaged_ = false;
  std::optional<Failure> verdict_;  ///< Why the worker has killed it.
  std::optional<std::uint64_t> oom_kills_ = count_oom_kills();
  OutputReader output_;
  Process process_;
  std::optional<ino_t> program_;
};

}  // namespace kernelcast::worker
