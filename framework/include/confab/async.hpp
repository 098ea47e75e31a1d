#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <functional>
#include <list>
#include <memory>
#include <optional>

/// Coroutines side by side. Bot's thread only.
namespace confab {

/// Awaits `task` and returns its failure as a value, since a catch block cannot await.
Task<std::optional<Error>> attempt(Task<> task, Errc otherwise = Errc::internal);

/// Owns coroutines that run side by side. `join` it before it is destroyed.
class TaskGroup {
 public:
  explicit TaskGroup(Environment& environment) : environment_(environment) { idle_.set(); }

  /// Cancels one task; does nothing once that has ended.
  using Canceller = std::function<void()>;

  /// Keeps `body`, and so its captures, until its coroutine ends. A failure other than cancellation is logged.
  /// Tasks start in the order of these calls, after the caller next suspends.
  Canceller spawn(std::function<Task<>()> body);
  /// As `spawn`, but may run `body` up to its first suspension before returning.
  Canceller start_now(std::function<Task<>()> body);
  void cancel_all();
  /// Waits until no task is left, even if cancelled meanwhile.
  Task<> join();
  [[nodiscard]] std::size_t size() const { return running_.size(); }

 private:
  struct Running;

  Environment& environment_;
  std::list<std::shared_ptr<Running>> running_;
  Signal idle_;
};

/// Awaits `body` and rethrows what it throws. After `patience` it cancels `body`, waits for its end and returns false.
Task<bool> within(Environment& environment, Duration patience, std::function<Task<>()> body);

/// Admits holders in order of arrival: up to `capacity` at once, or one that wants to be alone.
class Gate {
 public:
  /// A place in the line, taken on construction and given up on destruction.
  class Ticket {
   public:
    explicit Ticket(Gate& gate, bool alone = false);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

    Task<> wait() { return admitted_.wait(); }

   private:
    friend class Gate;

    Gate& gate_;
    bool alone_;
    Signal admitted_;
    std::list<Ticket*>::iterator place_;
  };

  explicit Gate(std::size_t capacity = 1) : free_(capacity), capacity_(capacity) {}

 private:
  void admit();

  std::list<Ticket*> waiting_;
  std::size_t free_;
  std::size_t capacity_;
};

}  // namespace confab
