// The worker's end of the pipe that a runner prints to: it sorts what comes by task.
#pragma once

#include <map>
#include <string>

#include "worker/excerpt.hpp"
#include "worker/mailbox.hpp"

namespace kernelcast::worker {

/// Never waits for the runner. What belongs to no task goes to this process's standard error, up to
/// a limit.
class OutputReader {
 public:
  OutputReader();

  [[nodiscard]] int read_end() const { return read_end_.get(); }
  [[nodiscard]] int write_end() const { return write_end_.get(); }
  /// Once the runner has it.
  void close_write_end() { write_end_.reset(); }
  [[nodiscard]] const mailbox::Token& token() const { return token_; }

  /// Takes what is in the pipe. False once nothing more can come.
  bool read();

  void begin_batch() { in_batch_ = true; }
  /// What a task of the batch printed, once the runner has marked its end.
  std::string take(std::uint32_t index);
  /// What the task that a dead runner was on printed.
  std::string take_rest();
  /// What hasn't been taken belongs to no task.
  void end_batch();

 private:
  void pass_on(std::string_view text);
  void sort(std::string_view text);

  Descriptor read_end_;
  Descriptor write_end_;
  mailbox::Token token_{};
  bool in_batch_ = false;
  std::size_t passed_on_bytes_ = 0;
  Excerpt unmarked_;
  std::map<std::uint32_t, std::string> marked_;  ///< By place in the batch.
};

}  // namespace kernelcast::worker
