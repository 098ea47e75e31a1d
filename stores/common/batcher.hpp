#pragma once

#include <algorithm>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/environment.hpp>
#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace confab::stores {

/// Runs jobs on a worker, one batch at a time; those that arrive meanwhile form the next. A lone job waits for nothing.
/// After a crowded batch the next may be put off a little, so that more jobs share its cost.
/// A `Job` has a member `failure`, which is set if its batch cannot be run.
template <class Job>
class Batcher {
 public:
  using Perform = std::function<void(std::span<Job* const>)>;

  /// The weights in a batch add up to no more than this, unless it has just one job.
  static constexpr std::size_t max_weight = std::size_t{1} << 20;

  /// With no environment, each job is performed at once.
  Batcher(Environment* environment, Perform perform, Duration longest_pause = {})
      : environment_(environment), perform_(std::move(perform)), longest_pause_(longest_pause) {}

  /// Waits even through cancellation, and throws the job's failure.
  Task<> run(Job& job, std::size_t weight) {
    Waiting waiting{&job, weight};
    if (environment_ == nullptr) {
      perform_({&waiting.job, 1});
    } else {
      queue_.push_back(&waiting);
      queued_weight_ += weight;
      start_if_due();
      co_await waiting.done.wait_uninterrupted();
    }
    if (job.failure) std::rethrow_exception(job.failure);
  }

 private:
  struct Waiting {
    Job* job;
    std::size_t weight;
    Signal done;
  };

  /// So many share a batch's cost well enough.
  static constexpr std::size_t crowd = 48;
  static constexpr Duration longest_wait_alone{2};

  void start_if_due() {
    if (is_running_ || queue_.empty()) return;
    if (pause_ && queue_.size() < crowd && queued_weight_ < max_weight) return;
    pause_.reset();
    is_running_ = true;
    // A batch has a task of its own, so that cancelling one caller cannot fail or strand the others.
    boost::asio::co_spawn(environment_->executor(), run_batch(), boost::asio::detached);
  }

  /// It suspends only while some caller waits, so the batcher outlives it.
  Task<> run_batch() {
    // Tasks that are ready to run get to join this batch.
    co_await boost::asio::post(environment_->executor(), boost::asio::use_awaitable);
    choose_batch();
    try {
      co_await environment_->workers().run([this] { perform_(batch_); });
    } catch (...) {
      for (Job* job : batch_) job->failure = std::current_exception();
    }
    for (std::size_t left = batch_.size(); left > 0; --left) {
      queued_weight_ -= queue_.front()->weight;
      queue_.front()->done.set();
      queue_.pop_front();
    }
    is_running_ = false;
    pause_after(batch_.size());
    start_if_due();
  }

  /// The pause grows with the crowd, and fades with it. Two jobs may both be one turn's, so they cause none.
  void pause_after(std::size_t jobs) {
    const Duration length = std::min(Duration((jobs - 1) / 2), longest_pause_);
    if (length != Duration()) pause(length);
  }

  /// It goes on past `longest_wait_alone` only if several jobs are waiting by then.
  void pause(Duration length) {
    const Duration step = std::min(length, longest_wait_alone);
    pause_.emplace(environment_->clock(), step, [this, left = length - step] {
      if (left != Duration() && queue_.size() > 1) return pause(left);
      pause_.reset();
      start_if_due();
    });
  }

  void choose_batch() {
    batch_.clear();
    std::size_t weight = 0;
    for (const Waiting* waiting : queue_) {
      weight += waiting->weight;
      if (weight > max_weight && !batch_.empty()) break;
      batch_.push_back(waiting->job);
    }
  }

  Environment* environment_;
  Perform perform_;
  Duration longest_pause_;
  std::deque<Waiting*> queue_;
  std::size_t queued_weight_ = 0;
  std::vector<Job*> batch_;
  bool is_running_ = false;
  std::optional<Alarm> pause_;
};

}  // namespace confab::stores
