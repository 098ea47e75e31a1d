#include "chat/keyboard.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <confab/text.hpp>
#include <system_error>
#include <utility>

namespace confab::cli {
namespace {

constexpr std::string_view paste_brackets_on = "\033[?2004h";
constexpr std::string_view paste_brackets_off = "\033[?2004l";
constexpr std::string_view paste_end = "\033[201~";
/// A paste whose end got lost must not hold the prompt for ever.
constexpr int paste_patience_ms = 3000;
constexpr int for_ever = -1;
constexpr char ctrl_d = '\x04';

}  // namespace

InputProgress::InputProgress(std::uint64_t read, std::uint64_t unused) : taken(read - unused), sent(read) {
  int waiting = 0;
  if (::ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0) sent += static_cast<std::uint64_t>(waiting);
}

Keyboard::Keyboard(int screen, bool brackets_paste)
    : screen_(screen), brackets_paste_(brackets_paste), wake_up_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (wake_up_ < 0) throw std::system_error(errno, std::generic_category(), "cannot set up the terminal");
  ::tcgetattr(STDIN_FILENO, &original_);
}

Keyboard::~Keyboard() { ::close(wake_up_); }

void Keyboard::take_over() {
  ::tcgetattr(STDIN_FILENO, &raw_);
  raw_.c_cc[VINTR] = _POSIX_VDISABLE;
  // Otherwise each CRLF in a paste would arrive as two newlines.
  raw_.c_iflag &= ~static_cast<tcflag_t>(ICRNL | INLCR);
  take_back();
  // A Ctrl-D that was typed during the reply, when the kernel was collecting lines, has become a NUL.
  fill(0, false);
  std::ranges::replace(unread_, '\0', ctrl_d);
}

void Keyboard::take_back() {
  ::tcsetattr(STDIN_FILENO, TCSANOW, &raw_);
  if (brackets_paste_) write(paste_brackets_on);
}

void Keyboard::give_back() {
  if (brackets_paste_) write(paste_brackets_off);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &original_);
}

void Keyboard::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(screen_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
}

bool Keyboard::fill(int timeout_ms, bool heed_nudges) {
  std::array<pollfd, 2> sources{{{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = wake_up_, .events = POLLIN}}};
  while (!gone_) {
    const int ready = ::poll(sources.data(), heed_nudges ? 2 : 1, timeout_ms);
    if (ready == 0 || sources[1].revents != 0) return false;
    std::array<char, 4096> buffer{};
    const ssize_t count = ready < 0 ? -1 : ::read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count > 0) {
      unread_.append(buffer.data(), static_cast<std::size_t>(count));
      bytes_read_ += static_cast<std::uint64_t>(count);
      return true;
    }
    gone_ = count == 0 || (errno != EINTR && errno != EAGAIN);
  }
  return false;
}

std::optional<wchar_t> Keyboard::read_character() {
  constexpr auto invalid = static_cast<std::size_t>(-1);
  constexpr auto incomplete = static_cast<std::size_t>(-2);
  while (!unread_.empty() || fill(for_ever, true)) {
    const bool at_start = std::mbsinit(&decoder_) != 0;
    wchar_t character = 0;
    const std::size_t result = std::mbrtowc(&character, unread_.data(), 1, &decoder_);  // NOLINT(concurrency-mt-unsafe)
    // A byte that cuts a character short may well begin the next one.
    if (result != invalid || at_start) unread_.erase(0, 1);
    if (result == incomplete) continue;
    if (result != invalid) return character;
    decoder_ = {};
    return L'\uFFFD';
  }
  return std::nullopt;
}

std::string Keyboard::read_paste(std::size_t max_bytes) {
  std::string text;
  const auto keep = [&](std::size_t count) {
    if (text.size() <= max_bytes) text.append(unread_, 0, count);
    unread_.erase(0, count);
  };
  while (unread_.find(paste_end) == std::string::npos) {
    // The closing bracket may be split between reads.
    keep(unread_.size() - std::min(unread_.size(), paste_end.size()));
    if (!fill(paste_patience_ms, false)) break;
  }
  keep(std::min(unread_.find(paste_end), unread_.size()));
  unread_.erase(0, paste_end.size());

  boost::algorithm::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return valid_utf8(std::move(text));
}

void Keyboard::collect_lines() {
  // In the background, the lines are the shell's.
  if (const pid_t group = ::tcgetpgrp(STDIN_FILENO); group > 0 && group != ::getpgrp()) return;
  for (int waiting = 0; !gone_ && ::ioctl(STDIN_FILENO, FIONREAD, &waiting) == 0 && waiting > 0;) {
    if (fill(0, false)) continue;
    // With lines behind it, an end of input was only a Ctrl-D.
    if (std::exchange(gone_, false)) {
      unread_ += ctrl_d;
      ++bytes_read_;
    }
    break;
  }
}

void Keyboard::strike_out(std::size_t from, std::size_t count) {
  unread_.erase(from, count);
  bytes_read_ -= count;
}

InputProgress Keyboard::progress() const { return {bytes_read_, unread_.size()}; }

void Keyboard::nudge(Nudge nudge) {
  const std::scoped_lock lock(mutex_);
  nudges_.push_back(std::move(nudge));
  ::eventfd_write(wake_up_, 1);
}

std::optional<Nudge> Keyboard::take_nudge() {
  const std::scoped_lock lock(mutex_);
  if (nudges_.empty()) {
    eventfd_t count = 0;
    ::eventfd_read(wake_up_, &count);
    return std::nullopt;
  }
  Nudge next = std::move(nudges_.front());
  nudges_.pop_front();
  return next;
}

}  // namespace confab::cli
