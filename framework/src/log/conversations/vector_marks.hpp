#pragma once

#include <confab/environment.hpp>
#include <confab/message.hpp>
#include <confab/store.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Where messages' vectors are kept, for all that must remove them or leave them behind. log/vectors/ makes and reads
/// them, and docs/formats/records.md gives their stored form.
namespace confab {

namespace vector_keys {
/// A conversation's `VectorProgress`, and an owner's `VectorJournal`.
inline const std::string marks = "vectors";
/// Conversation scope, followed by a message's number.
inline const std::string prefix = "vectors/";

std::string of(Seq message);
std::optional<Seq> message_of(std::string_view key);
/// Vectors are a cache, which no copy of a history takes along.
inline bool includes(std::string_view key) { return key == marks || key.starts_with(prefix); }
}  // namespace vector_keys

struct VectorProgress {
  /// See `EmbeddingModel`. Empty while the vectors of an earlier one are being removed.
  std::string space;
  /// How many numbers each vector has; 0 before the first.
  std::size_t size = 0;
  /// Changes whenever vectors go, but for those of undone messages, of which the log itself tells.
  std::uint64_t edition = 0;
  /// The last record that has been taken in, and its time.
  Seq through = 0;
  Time time;
  /// No vector above record `unsifted` is of a message that a forgetting up to this time covers.
  Time forgotten;
  Seq unsifted = 0;

  static VectorProgress decode(const std::optional<std::string>& stored);
  [[nodiscard]] std::string encode() const;
};

/// By one read, it tells whoever keeps an owner's vectors in memory which conversations to read again.
struct VectorJournal {
  /// Of all changes. It starts at random, so that the journal of a later owner of that name differs.
  std::uint64_t count = 0;
  /// The `name_of` the conversation of each of the last changes, oldest first.
  std::vector<std::string> latest;

  static VectorJournal decode(const std::string& stored);
  static std::string name_of(const Scope& conversation);
};

/// Adds to `writes` the change of the progress from `before` to `after`, and that of the journal. They hold only if
/// neither has changed meanwhile. A journal is begun only if `first_count` is given.
Task<> add_vector_change(Store& store, const Scope& conversation, std::optional<std::string> before,
                         const VectorProgress& after, std::vector<StateWrite>& writes,
                         std::optional<std::uint64_t> first_count = std::nullopt);

/// Likewise adds the removal of the vectors of these messages, and of the rest of their turns.
Task<> add_turn_vector_removals(Store& store, const std::string& bot, const std::vector<QuoteSource>& origins,
                                std::vector<StateWrite>& writes);

/// Call it after erasing a conversation or a part of it, so that its vectors leave every process's memory too.
Task<> note_erased_vectors(Store& store, const Scope& conversation);

}  // namespace confab
