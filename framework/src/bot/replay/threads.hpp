#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

namespace confab::replay {

/// A conversation, as it stood when it was listed.
struct Thread {
  Scope scope;
  /// Its first record of its own; for a fork, that follows `inherited`.
  Time began;
  Seq inherited = 0;
  Seq last = 0;
  /// If false, it is only there to be recalled.
  bool is_selected = false;
  /// Those of one group can affect each other.
  std::uint64_t group = 0;
  Time group_began;
};

/// Any number of threads, group by group, with both in order of their beginnings. They are kept in sorted runs in a
/// scratch store, and merged as they are read.
class Threads {
 public:
  class Reader {
   public:
    /// `threads` must be finished, and outlive it.
    explicit Reader(const Threads& threads) : threads_(threads) {}

    /// The next one, or null at the end. It lasts until `take`.
    Task<const Thread*> peek();
    /// What `peek` has just given.
    Thread take();

   private:
    struct Run {
      std::uint64_t number = 0;
      Seq unread = 1;
      std::deque<Thread> page;
    };

    static bool is_later(const std::unique_ptr<Run>& one, const std::unique_ptr<Run>& other);

    const Threads& threads_;
    std::uint64_t opened_ = 0;
    /// A heap, with the earliest first.
    std::vector<std::unique_ptr<Run>> runs_;
    /// The one that was last taken from, until it is back in the heap.
    std::unique_ptr<Run> taken_;
  };

  explicit Threads(std::unique_ptr<Store> scratch) : scratch_(std::move(scratch)) {}

  Task<> add(Thread thread);
  /// Call it after the last `add`.
  Task<> finish();

 private:
  std::unique_ptr<Store> scratch_;
  std::vector<Thread> unsorted_;
  std::uint64_t runs_ = 0;
};

}  // namespace confab::replay
