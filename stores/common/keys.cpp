#include "common/keys.hpp"

#include <algorithm>
#include <boost/endian/conversion.hpp>

namespace confab::stores {
namespace {

constexpr char part_end = '\0';
/// Bytes 0 and 1 are written as this byte and their value plus one, which keeps their order.
constexpr char escape = '\1';
constexpr char revision_tag = 'h';
constexpr char record_tag = 'r';
constexpr char state_tag = 's';

void append_part(std::string& key, std::string_view part) {
  for (const char byte : part) {
    const bool special = byte == part_end || byte == escape;
    if (special) key += escape;
    key += special ? static_cast<char>(byte + 1) : byte;
  }
  key += part_end;
}

std::string take_part(std::string_view& key) {
  std::string part;
  bool escaped = false;
  while (!key.empty()) {
    const char byte = key.front();
    key.remove_prefix(1);
    if (byte == part_end) break;
    if (escaped || byte != escape) part += escaped ? static_cast<char>(byte - 1) : byte;
    escaped = !escaped && byte == escape;
  }
  return part;
}

/// With room for `more` bytes, so that a key costs one allocation.
std::string prefix_with_room(const Scope& scope, std::size_t more) {
  std::string key;
  key.reserve(scope.bot.size() + scope.owner.size() + scope.conversation.size() + 3 + more);
  append_part(key, scope.bot);
  append_part(key, scope.owner);
  append_part(key, scope.conversation);
  return key;
}

}  // namespace

std::string scope_prefix(const Scope& scope) { return prefix_with_room(scope, 0); }

std::string subtree_prefix(const Scope& scope) {
  std::string key;
  for (const std::string* part : {&scope.bot, &scope.owner, &scope.conversation}) {
    if (!part->empty()) append_part(key, *part);
  }
  return key;
}

Scope scope_of(std::string_view key) { return {take_part(key), take_part(key), take_part(key)}; }

bool is_bot_key(std::string_view key) { return key.substr(key.find(part_end) + 1).starts_with(part_end); }

std::string revision_key(const Scope& conversation) { return prefix_with_room(conversation, 1) + revision_tag; }

std::string state_key(const Scope& scope, std::string_view key) {
  std::string result = prefix_with_room(scope, 1 + key.size()) + state_tag;
  result += key;
  return result;
}

std::string record_key(const Scope& conversation, Seq seq) {
  std::string key = prefix_with_room(conversation, 1 + sizeof(Seq)) + record_tag;
  key.append(sizeof(Seq), '\0');
  renumber(key, seq);
  return key;
}

void renumber(std::string& record_key, Seq seq) {
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(&record_key[record_key.size() - sizeof(Seq)]), seq);
}

Seq seq_of(std::string_view record_key) {
  return boost::endian::load_big_u64(
      reinterpret_cast<const unsigned char*>(&record_key[record_key.size() - sizeof(Seq)]));
}

std::string_view series_of(std::string_view key) {
  std::size_t tag = 0;
  for (int parts = 0; parts < 3 && tag < key.size(); ++tag) parts += key[tag] == part_end ? 1 : 0;
  if (tag == key.size()) return {};
  if (key[tag] != record_tag) return key;
  return key.size() == tag + 1 + sizeof(Seq) ? key.substr(0, tag + 1) : std::string_view();
}

KeySpan KeySpan::starting_with(std::string prefix) {
  std::string below = prefix;
  while (below.ends_with('\xff')) below.pop_back();
  ++below.back();
  return {std::move(prefix), std::move(below)};
}

KeySpan KeySpan::of_records(const Scope& conversation, Seq from, Seq to) {
  return {just_after(record_key(conversation, std::max<Seq>(from, 1) - 1)), just_after(record_key(conversation, to))};
}

}  // namespace confab::stores
