#pragma once

#include <confab/store.hpp>
#include <string>
#include <string_view>

/// How scopes, revisions, records and state share one sorted table. docs/formats/rocksdb-store.md gives the layout.
namespace confab::stores {

/// Sorts before the keys of every scope, and is free for an engine's own use.
constexpr std::string_view engine_key_prefix{"\0", 1};

/// What the keys of `scope` itself start with. These prefixes sort as their scopes do.
std::string scope_prefix(const Scope& scope);
/// What the keys of `scope` and of all below it start with.
std::string subtree_prefix(const Scope& scope);
/// The scope that `key` belongs to.
Scope scope_of(std::string_view key);
/// Whether `key` belongs to a bot, rather than to an owner or a conversation.
bool is_bot_key(std::string_view key);

/// Its value is the revision in decimal.
std::string revision_key(const Scope& conversation);
std::string state_key(const Scope& scope, std::string_view key);
std::string record_key(const Scope& conversation, Seq seq);
/// Turns one record's key into that of another record of the same conversation.
void renumber(std::string& record_key, Seq seq);
Seq seq_of(std::string_view record_key);
/// What the keys that are written next to `key`, time after time, start with: for a record's key all but its number,
/// and any other whole. Empty for the start of a span of records or scopes, which is no key.
std::string_view series_of(std::string_view key);

/// The keys from `from` on that sort before `below`.
struct KeySpan {
  std::string from;
  std::string below;

  static KeySpan starting_with(std::string prefix);
  static KeySpan of_records(const Scope& conversation, Seq from, Seq to);

  [[nodiscard]] bool contains(std::string_view key) const { return from <= key && key < below; }
};

/// The least key that sorts after `key`.
inline std::string just_after(std::string key) { return std::move(key += '\0'); }

}  // namespace confab::stores
