#pragma once

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/environment.hpp>
#include <deque>
#include <exception>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace confab::stores {

/// Runs jobs on a worker, one batch at a time; those that arrive meanwhile form the next. A lone job waits for nothing.
/// A `Job` has a member `failure`, which is set if its batch cannot be run.
template <class Job>
class Batcher {
 public:
  using Perform = std::function<void(std::span<Job* const>)>;

  /// The weights in a batch add up to no more than this, unless it has just one job.
  static constexpr std::size_t max_weight = std::size_t{1} << 20;

  /// With no environment, each job is performed at once.
  Batcher(Environment* environment, Perform perform) : environment_(environment), perform_(std::move(perform)) {}

  /// Waits even through cancellation, and throws the job's failure.
  Task<> run(Job& job, std::size_t weight) {
    Waiting waiting{&job, weight};
    if (environment_ == nullptr) {
      perform_({&waiting.job, 1});
    } else {
      queue_.push_back(&waiting);
      // The queue has a task of its own, so that cancelling one caller cannot fail or strand the others.
      if (!std::exchange(draining_, true)) {
        boost::asio::co_spawn(environment_->executor(), drain(), boost::asio::detached);
      }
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

  /// It suspends only while some caller waits, so the batcher outlives it.
  Task<> drain() {
    while (!queue_.empty()) {
      // Tasks that are ready to run get to join this batch.
      co_await boost::asio::post(environment_->executor(), boost::asio::use_awaitable);
      choose_batch();
      try {
        co_await environment_->workers().run([this] { perform_(batch_); });
      } catch (...) {
        for (Job* job : batch_) job->failure = std::current_exception();
      }
      for (std::size_t left = batch_.size(); left > 0; --left) {
        queue_.front()->done.set();
        queue_.pop_front();
      }
    }
    draining_ = false;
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
  std::deque<Waiting*> queue_;
  std::vector<Job*> batch_;
  bool draining_ = false;
};

}  // namespace confab::stores
