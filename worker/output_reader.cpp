#include "worker/output_reader.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "support/log_form.hpp"

namespace kernelcast::worker {
namespace {

/// A thread that a task left printing must not fill the disk that the worker logs to.
constexpr std::size_t most_passed_on_bytes = std::size_t{1} << 20;

}  // namespace

OutputReader::OutputReader() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("can't make a pipe for a runner's output");
  read_end_.reset(ends[0]);
  write_end_.reset(ends[1]);
  ::fcntl(read_end(), F_SETFL, O_NONBLOCK);
  std::random_device random;
  std::ranges::generate(token_, std::ref(random));
}

bool OutputReader::read() {
  // A mark is written in one piece, so reading exactly what is there never splits one.
  int waiting = 0;
  if (::ioctl(read_end(), FIONREAD, &waiting) != 0 || waiting == 0) {
    pollfd state{read_end(), POLLIN};
    return ::poll(&state, 1, 0) != 1 || state.revents != POLLHUP;
  }
  std::string text(static_cast<std::size_t>(waiting), '\0');
  const ssize_t count = ::read(read_end(), text.data(), text.size());
  if (count > 0) sort(std::string_view(text).substr(0, static_cast<std::size_t>(count)));
  return true;
}

void OutputReader::pass_on(std::string_view text) {
  if (passed_on_bytes_ >= most_passed_on_bytes) return;
  passed_on_bytes_ += log::pass_on(text.substr(0, most_passed_on_bytes - passed_on_bytes_));
}

void OutputReader::sort(std::string_view text) {
  if (!in_batch_) return pass_on(text);
  while (const void* found = ::memmem(text.data(), text.size(), token_.data(), sizeof token_)) {
    const auto before = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    mailbox::EndMark mark{};
    if (text.size() - before < sizeof mark) break;
    std::memcpy(&mark, found, sizeof mark);
    unmarked_.append(text.substr(0, before));
    if (mark.index < max_batch_tasks) marked_[mark.index] = unmarked_.take();
    text.remove_prefix(before + sizeof mark);
  }
  unmarked_.append(text);
}

std::string OutputReader::take(std::uint32_t index) {
  if (!marked_.contains(index)) read();
  const auto node = marked_.extract(index);
  return node ? std::move(node.mapped()) : std::string();
}

std::string OutputReader::take_rest() {
  read();
  // The runner may have died between marking a task's end and reporting it.
  return marked_.empty() ? unmarked_.take() : take(marked_.begin()->first);
}

void OutputReader::end_batch() {
  for (const auto& [index, text] : std::exchange(marked_, {})) pass_on(text);
  pass_on(unmarked_.take());
  in_batch_ = false;
}

}  // namespace kernelcast::worker
