#pragma once

#include <confab/async.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "bot/channels/job.hpp"
#include "bot/channels/station.hpp"

namespace confab::channels {

/// By their keys in the store, and so in order of arrival.
using Jobs = std::map<std::string, Job>;

/// A chat's queue as its courier sees it. One errand is in hand, and the lineup looks behind it for what must not wait:
/// messages that steer its turn, edits and `/stop`. All that it decides is stored, or follows from the queue again.
///
/// It acts only while one of its tasks is awaited. `finish` it before it is destroyed.
class Lineup {
 public:
  Lineup(Station& station, std::string chat);
  Lineup(const Lineup&) = delete;
  Lineup& operator=(const Lineup&) = delete;
  ~Lineup();

  /// The job whose reply is due first, under way or done. Null if the queue is empty, or the station is stopping and
  /// nothing has been begun.
  Task<Job*> next(bool may_wait);
  /// Keeps the jobs going meanwhile.
  Task<> wait_until(std::function<bool()> is_over);
  /// Likewise, but it ends early if the station stops.
  Task<> pause(Duration length);
  /// Whether it is done, and so are the others of its turn.
  [[nodiscard]] bool is_answered(const Job& job) const;
  void forget(const Job& job);
  /// Waits for the jobs that are under way.
  Task<> finish();

 private:
  Task<> take_news();
  Task<> read_queue();
  void add(Head head);
  void start(Job& job);
  Task<> run(Job& job);

  /// Starts the next job that steers, or else lets those that are ready go.
  void advance();
  /// Null if there is none. The job is then fit to be started.
  Job* next_to_steer(Jobs::iterator leader);

  Station& station_;
  std::string chat_;
  Jobs jobs_;
  std::optional<std::string> read_until_;
  bool has_news_ = true;
  /// The store may differ from what the idle jobs say.
  bool is_stale_ = false;
  Signal changed_;
  TaskGroup tasks_;
};

}  // namespace confab::channels
