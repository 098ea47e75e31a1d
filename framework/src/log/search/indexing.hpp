#pragma once

#include <confab/search.hpp>
#include <cstddef>
#include <functional>

#include "log/search/damage.hpp"

/// Feeds a store's index from the log. What a call that is cancelled has added stays, and the next goes on from there.
namespace confab {

constexpr std::size_t large_batch_bytes = std::size_t{1} << 20;

/// Adds to `index` all that it lacks, from `within` down. Others who use the index wait for one batch at most.
/// `on_batch` is told how many messages each had. Without `on_damage`, a damaged conversation fails it.
Task<> catch_up(Store& store, SearchIndex& index, const Scope& within, std::size_t batch_bytes = large_batch_bytes,
                std::function<void(std::size_t)> on_batch = {}, OnDamage on_damage = {});

/// For `catch_up` beside running turns, which use the index between two batches.
constexpr std::size_t small_batch_bytes = std::size_t{128} << 10;

/// An index that finds itself damaged or gone starts again, and says so with `store_conflict`. Then so does `work`.
Task<> despite_restarts(std::function<Task<>()> work);

/// In records: some five thousand messages, which take about a tenth of a second.
constexpr Seq small_backlog = 12'000;

/// The end of a conversation, which a caller has no need to find.
struct Spared {
  Scope conversation;
  Seq from = last_seq;
};

/// As `catch_up`, but for about `most_records`, of the conversations that were last written to. Returns whether that
/// was all. It passes over those that are damaged.
Task<bool> catch_up_partly(Store& store, SearchIndex& index, const Scope& within, Seq most_records,
                           const Spared& spared = {});

}  // namespace confab
