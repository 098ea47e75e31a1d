#include "history/listing.hpp"

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "history/conversations.hpp"
#include "search/search.hpp"
#include "support/strings.hpp"
#include "support/time.hpp"
#include "transcript/keys.hpp"
#include "transcript/record.hpp"
#include "web/following.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

/// A store lists by id, so newest first can hold only within so many conversations, the ends of which are all read.
constexpr std::size_t batch_size = 1000;
constexpr std::size_t title_bytes = 120;

/// What is known of a conversation from its last record.
struct Listed {
  std::string id;
  Time updated;
  std::uint64_t turns = 0;
  bool is_closed = false;
  bool is_damaged = false;

  [[nodiscard]] std::pair<std::int64_t, std::string> rank() const { return {-updated.time_since_epoch().count(), id}; }
};

/// Where a listing goes on: in the batch of the ids above `after`, behind the conversation that has `rank`.
struct ListCursor {
  std::string after;
  /// The batch's last id, once it has one, so that it stays the same while conversations come and go.
  std::string through;
  std::pair<std::int64_t, std::string> rank{std::numeric_limits<std::int64_t>::min(), ""};

  static ListCursor parse(const std::string& text) {
    try {
      const Json fields = parse_json(boost::algorithm::unhex(text));
      ListCursor cursor{fields.at(0), fields.at(1), {fields.at(2), fields.at(3)}};
      if (!cursor.after.empty()) keys::check_id("id", cursor.after);
      return cursor;
    } catch (const std::exception&) {
      throw bad_field("cursor", "must be the `next` of an earlier page");
    }
  }

  [[nodiscard]] std::string text() const {
    return boost::algorithm::hex_lower(dump_json(Json::array({after, through, rank.first, rank.second})));
  }
};

/// Nothing if it has no records. One that is damaged is still listed, so that it can be deleted.
Task<std::optional<Listed>> read_listed(Store& store, Scope scope) {
  try {
    const auto newest = co_await store.read(scope, {.direction = Direction::backward, .limit = 1});
    if (newest.empty()) co_return std::nullopt;
    const Record last = decode_record(newest.front());
    co_return Listed{scope.conversation, last.time, last.turn, last.as<TurnEnd>() != nullptr};
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return Listed{.id = scope.conversation, .is_damaged = true};
}

/// The first line of the first message. Empty if that has no words, or cannot be read.
Task<std::string> read_title(Store& store, Scope conversation) {
  try {
    for (const StoredRecord& stored : co_await store.read(conversation, {.limit = 8})) {
      const Record record = decode_record(stored);
      if (record.as<Message>() == nullptr) continue;
      const std::string text = record.as<Message>()->text();
      const std::string_view words = trimmed(text);
      co_return abbreviated(trimmed(words.substr(0, words.find('\n'))), title_bytes);
    }
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return "";
}

Task<const char*> read_status(Store& store, Scope scope, Listed listed) {
  if (listed.is_damaged) co_return "damaged";
  if (listed.is_closed) co_return "idle";
  try {
    if (co_await has_open_turn(store, scope)) co_return "open";
    co_return co_await has_parked_turn(store, scope) ? "awaiting_approval" : "idle";
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return "damaged";
}

Task<Json> read_heading(Store& store, Scope scope, Listed listed) {
  const std::string title = co_await read_title(store, scope);
  const char* status = co_await read_status(store, scope, listed);
  const bool is_fork = !listed.is_damaged && co_await store.read_state(scope, keys::inherited);
  co_return Json{{"id", listed.id},       {"title", title},
                 {"turns", listed.turns}, {"updated", listed.turns > 0 ? Json(format_time(listed.updated)) : Json()},
                 {"status", status},      {"fork", is_fork}};
}

/// The cursor's batch, in order of id.
Task<std::vector<Scope>> read_batch(Store& store, Scope owner, ListCursor cursor) {
  // A batch that has been begun may have grown since.
  const std::size_t most = cursor.through.empty() ? batch_size : 2 * batch_size;
  std::vector<Scope> batch;
  for (Scope after{owner.bot, owner.owner, cursor.after}; batch.size() < most; after = batch.back()) {
    const std::vector<Scope> page = co_await store.list(owner, after, most - batch.size());
    if (page.empty()) break;
    for (const Scope& scope : page) {
      if (!cursor.through.empty() && scope.conversation > cursor.through) co_return batch;
      batch.push_back(scope);
    }
  }
  co_return batch;
}

}  // namespace

Task<> get_bots(serve::Call& call) {
  Json result{{"user", call.caller().user}, {"bots", Json::array()}};
  for (const auto& bot : call.bots()) {
    const bool is_admin = call.caller().is_admin(*bot);
    Json commands = Json::array();
    for (const Command* command : bot->commands()) {
      if (command->local_only || (command->admin_only && !is_admin)) continue;
      commands.push_back({{"name", command->name}, {"argument", command->argument}, {"help", command->help}});
    }
    result["bots"].push_back({{"name", bot->config().name}, {"admin", is_admin}, {"commands", std::move(commands)}});
  }
  co_await call.respond(200, result);
}

Task<> get_conversations(serve::Call& call) {
  const auto bot = call.bot(call.parameter("bot"));
  Store& store = bot->store();
  const Scope owner{bot->config().name, call.caller().user};
  const std::size_t limit = page_size(call);
  const std::optional<std::string> given = call.query("cursor");
  ListCursor cursor = given ? ListCursor::parse(*given) : ListCursor{};

  const std::vector<Scope> batch = co_await read_batch(store, owner, cursor);
  if (!batch.empty()) cursor.through = batch.back().conversation;
  std::vector<Listed> unseen;
  for (const Scope& scope : batch) {
    std::optional<Listed> listed = co_await read_listed(store, scope);
    if (listed && listed->rank() > cursor.rank) unseen.push_back(std::move(*listed));
  }
  std::ranges::sort(unseen, {}, &Listed::rank);

  Json result{{"conversations", Json::array()}, {"next", nullptr}};
  for (const Listed& listed : std::span(unseen).first(std::min(limit, unseen.size()))) {
    cursor.rank = listed.rank();
    const Scope scope{owner.bot, owner.owner, listed.id};
    if (!listed.is_damaged && co_await is_draft(store, scope)) continue;
    Json heading = co_await read_heading(store, scope, listed);
    result["conversations"].push_back(std::move(heading));
  }
  if (unseen.size() > limit) {
    result["next"] = cursor.text();
  } else if (!cursor.through.empty()) {
    const Scope last{owner.bot, owner.owner, batch.empty() ? cursor.after : cursor.through};
    if (!(co_await store.list(owner, last, 1)).empty()) result["next"] = ListCursor{.after = last.conversation}.text();
  }
  co_await call.respond(200, result);
}

Task<> get_conversation(serve::Call& call) {
  const Place place(call);
  co_await require_conversation(place.store(), place.scope);
  const std::optional<Listed> listed = co_await read_listed(place.store(), place.scope);
  const Json heading =
      co_await read_heading(place.store(), place.scope, listed.value_or(Listed{.id = place.scope.conversation}));
  co_await call.respond(200, heading);
}

Task<> get_search(serve::Call& call) {
  const auto bot = call.bot(call.parameter("bot"));
  const Scope within{bot->config().name, call.caller().user, call.query("conversation").value_or("")};
  const SearchQuery query{.text = call.query("q").value_or(""),
                          .match = is_switched_on(call, "any") ? Match::any : Match::all,
                          .limit = page_size(call)};
  if (is_blank(query.text)) throw bad_field("q", "must hold the words to find");
  if (!within.conversation.empty()) {
    keys::check_id("conversation id", within.conversation);
    co_await require_conversation(bot->store(), within);
  }

  std::map<Scope, std::string> titles;
  Json result{{"hits", Json::array()}};
  for (const Hit& hit : co_await search_history(bot->store(), {within}, query)) {
    const auto [title, is_new] = titles.try_emplace(hit.conversation);
    if (is_new) title->second = co_await read_title(bot->store(), hit.conversation);
    result["hits"].push_back({{"conversation", hit.conversation.conversation},
                              {"title", title->second},
                              {"turn", hit.turn},
                              {"seq", hit.seq},
                              {"time", format_time(hit.time)},
                              {"role", to_string(hit.role)},
                              {"excerpt", hit.excerpt}});
  }
  co_await call.respond(200, result);
}

}  // namespace confab::web
