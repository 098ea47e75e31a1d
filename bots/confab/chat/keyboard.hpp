#pragma once

#include <termios.h>

#include <cstdint>
#include <cwchar>
#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace confab::cli {

/// Something that the loop's thread wants from the thread which waits for keys.
struct Nudge {
  enum class Kind : std::uint8_t { interrupt, stop, resized, continued, print };

  Kind kind = Kind::stop;
  std::string text;
};

/// Bytes of stdin, counted from its start.
struct InputProgress {
  /// `read` bytes have been read from stdin, and `unused` of them are in no entry yet.
  InputProgress(std::uint64_t read, std::uint64_t unused);

  /// Up to the end of the last entry.
  std::uint64_t taken;
  /// Also those that were typed ahead. Of a terminal, only whole lines count.
  std::uint64_t sent;
};

/// The terminal on stdin, read by one thread that blocks.
class Keyboard {
 public:
  /// Control sequences go to the descriptor `screen`.
  Keyboard(int screen, bool brackets_paste);
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard();

  /// Call once the line editor has made the terminal raw. Ctrl-C then arrives as a key, in order with the others.
  void take_over();
  /// Does that again, since a shell resets the terminal while the process is suspended.
  void take_back();
  /// Leaves the terminal as it was on construction.
  void give_back();

  /// Waits for a character. None means that there is a nudge, or that the terminal is gone.
  std::optional<wchar_t> read_character();
  /// Reads to the end of a bracketed paste, keeping just over `max_bytes` of it. Line ends become newlines.
  std::string read_paste(std::size_t max_bytes);

  /// Between prompts, when the terminal itself edits lines: adds those that have been ended to `unread`.
  void collect_lines();
  [[nodiscard]] const std::string& unread() const { return unread_; }
  /// Takes the first `count` bytes as an entry.
  void use_up(std::size_t count) { unread_.erase(0, count); }
  /// As if they had never been typed, so that what came before them seems no later than it is.
  void strike_out(std::size_t from, std::size_t count);

  /// See `ChatInput::progress`.
  [[nodiscard]] InputProgress progress() const;
  [[nodiscard]] bool is_gone() const { return gone_; }

  /// Safe from any thread.
  void nudge(Nudge nudge);
  std::optional<Nudge> take_nudge();

  void write(std::string_view bytes) const;

 private:
  /// Adds to `unread_`, and returns false if a nudge or the timeout came first.
  bool fill(int timeout_ms, bool heed_nudges);

  int screen_;
  bool brackets_paste_;
  int wake_up_;
  termios original_{};
  termios raw_{};
  std::string unread_;
  std::uint64_t bytes_read_ = 0;
  std::mbstate_t decoder_{};
  bool gone_ = false;

  std::mutex mutex_;
  std::deque<Nudge> nudges_;
};

}  // namespace confab::cli
