// `kernelcast status`: a cluster's workers, kernels and tasks, once or every second.
#include <csignal>
#include <ctime>

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include "cli/activity.hpp"
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/screen.hpp"
#include "cli/status_report.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

namespace activity = wire::activity;

Snapshot snapshot_of(detail::Session& session) {
  // Twice as many as the scheduler can take in the window of the rates.
  constexpr auto samples = static_cast<std::uint64_t>(8 * rate_window_s);
  const std::uint64_t next =
      ask_activity(session, {.overview = false, .samples_from = activity::from_now}).samples.next;
  return {
      session.status(),
      ask_activity(session, {.failures = true, .samples_from = next - std::min(next, samples)})};
}

/// Waits for a second or a signal. False if the reader of standard output has gone.
bool pause_while_read() {
  pollfd output{STDOUT_FILENO, 0, 0};
  return ::poll(&output, 1, 1000) <= 0;
}

class Watch {
 public:
  explicit Watch(const Request& request)
      : json_(request.json),
        file_(required_cluster_file(request)),
        patience_(wire::reconnect_timeout_from_environment().value_or(wire::Seconds(60))) {
    std::signal(SIGINT, [](int) { ::_exit(0); });
    connect();
    if (!json_ && Screen::is_possible()) screen_.emplace();
  }

  void run() {
    do {
      try {
        if (!session_) connect();
        show(snapshot_of(*session_));
      } catch (const ClusterError& error) {
        on_absence(error);
      }
    } while (pause_while_read());
  }

 private:
  /// A session that reconnected by itself would leave a stale picture up meanwhile.
  void connect() {
    session_ = detail::Session::connect(file_, detail::wait_plainly,
                                        {.reconnect_timeout = wire::Seconds()});
  }

  void show(Snapshot snapshot) {
    const Snapshot* earlier = last_ ? &*last_ : nullptr;
    const std::string time = local_time(std::time(nullptr));
    if (json_) {
      print(status_json(snapshot, earlier));
    } else if (screen_) {
      screen_->draw(fmt::format("{}  (Ctrl-C ends this)\n{}", time,
                                status_text(snapshot, earlier, Screen::size().lines - 1)));
    } else {
      print(fmt::format("{}\n{}\n", time, status_text(snapshot, earlier)));
    }
    last_ = std::move(snapshot);
    lost_at_.reset();
  }

  void on_absence(const ClusterError& error) {
    const bool first = !lost_at_;
    if (first) lost_at_ = Clock::now();
    session_.reset();
    const wire::Seconds left = patience_ - (Clock::now() - *lost_at_);
    const std::string reason = first ? "the connection has ended" : error.what();
    if (left <= wire::Seconds()) {
      throw ClusterError(
          fmt::format("lost the scheduler, and it wasn't back within {:g} s "
                      "(KERNELCAST_RECONNECT_TIMEOUT): {}",
                      patience_.count(), reason));
    }
    const std::string news =
        fmt::format("lost the scheduler; waiting up to {:.0f} s for it", left.count());
    if (screen_) {
      screen_->draw(fmt::format("{}  {}\n\n{}\n", local_time(std::time(nullptr)), news,
                                printable(reason, "\n")));
    } else if (first) {
      say(news);
    }
  }

  bool json_;
  std::filesystem::path file_;
  wire::Seconds patience_;
  std::unique_ptr<detail::Session> session_;
  std::optional<Screen> screen_;
  std::optional<Snapshot> last_;
  std::optional<Time> lost_at_;
};

}  // namespace

Exit status_command(const Request& request) {
  if (request.watch) {
    Watch(request).run();
  } else {
    const Snapshot snapshot = snapshot_of(*connect(request));
    print(request.json ? status_json(snapshot) : status_text(snapshot));
  }
  return Exit::done;
}

}  // namespace kernelcast::cli
