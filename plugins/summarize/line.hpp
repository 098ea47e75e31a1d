#pragma once

#include <confab/store.hpp>
#include <confab/task.hpp>
#include <cstddef>
#include <cstdint>
#include <map>

namespace confab::summaries {

/// The runs that want to summarize one conversation. It exists only while there is one.
struct Line {
  std::size_t places = 0;
  std::uint64_t arrivals = 0;
  bool is_busy = false;
  Signal changed;
  /// How far earlier runs in this line have got.
  Seq summarized_through = 0;
};

/// A run's place in its conversation's line, which lets one run go at a time.
class Place {
 public:
  Place(std::map<Scope, Line>& lines, const Scope& conversation)
      : lines_(lines), entry_(lines.try_emplace(conversation).first), number_(++line().arrivals) {
    ++line().places;
    wake_others();
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    if (is_running_) line().is_busy = false;
    wake_others();
    if (--line().places == 0) lines_.erase(entry_);
  }

  [[nodiscard]] Line& line() const { return entry_->second; }

  /// Waits until this run may go. One that `gives_way` returns false instead once another has come to do its work.
  Task<bool> wait(bool gives_way) {
    while (line().is_busy) {
      if (gives_way && line().arrivals != number_) co_return false;
      co_await line().changed.wait();
    }
    line().is_busy = is_running_ = true;
    co_return true;
  }

 private:
  void wake_others() const {
    line().changed.set();
    line().changed.reset();
  }

  std::map<Scope, Line>& lines_;
  std::map<Scope, Line>::iterator entry_;
  std::uint64_t number_;
  bool is_running_ = false;
};

}  // namespace confab::summaries
