#include "cli/screen.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>
#include <tuple>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/output.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

// The other screen, with no cursor and no wrapping; and the way back.
constexpr std::string_view enter = "\x1B[?1049h\x1B[?25l\x1B[?7l";
constexpr std::string_view leave = "\x1B[?7h\x1B[?25h\x1B[?1049l";

constexpr std::array leaving_signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};

void send(std::string_view codes) {
  std::ignore = ::write(STDOUT_FILENO, codes.data(), codes.size());
}

/// Lets the signal do what it does by default. Only Ctrl-Z comes back from that.
void on_leaving(int number) {
  const int error = errno;
  send(leave);
  if (number == SIGINT) ::_exit(0);
  std::signal(number, SIG_DFL);
  sigset_t just_it;
  sigemptyset(&just_it);
  sigaddset(&just_it, number);
  ::pthread_sigmask(SIG_UNBLOCK, &just_it, nullptr);
  std::raise(number);
  std::signal(number, on_leaving);
  send(enter);
  errno = error;
}

}  // namespace

bool Screen::is_possible() {
  const char* kind = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) == 1 && (kind == nullptr || std::string_view(kind) != "dumb");
}

Screen::Size Screen::size() {
  winsize size{};
  if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) {
    return {24, 80};
  }
  return {size.ws_row, size.ws_col};
}

Screen::Screen() {
  for (const int number : leaving_signals) std::signal(number, on_leaving);
  // It only has to cut the wait for the next drawing short.
  std::signal(SIGWINCH, [](int) {});
  send(enter);
}

Screen::~Screen() {
  send(leave);
  for (const int number : leaving_signals) std::signal(number, SIG_DFL);
}

void Screen::draw(std::string_view text) const {
  const auto [lines, columns] = size();
  std::string codes;
  // Line by line, since clearing the screen first would flicker.
  for (std::size_t line = 1; line <= lines; ++line) {
    const std::string_view content = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), content.size() + 1));
    codes += fmt::format("\x1B[{};1H\x1B[2K{}", line, clipped(content, columns));
  }
  print(codes + "\x1B[H");
}

}  // namespace kernelcast::cli
