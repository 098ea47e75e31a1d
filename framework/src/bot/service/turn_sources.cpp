#include "bot/service/turn_sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/api/engine.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/explain/turn_report.hpp"
#include "log/files/texts.hpp"
#include "log/files/uses.hpp"
#include "log/quotes/sources.hpp"
#include "log/quotes/turn_quotes.hpp"
#include "log/search/candidates.hpp"
#include "log/transcript/shown_turns.hpp"

namespace confab {
namespace {

/// On each side of what was quoted.
constexpr std::size_t surrounding_bytes = 800;

/// Each of these two takes what it gives out of `room`, and all of it if it had to cut.
std::string start_within(const std::string& text, std::size_t& room) {
  const std::string kept(shorten(text, room));
  room = kept.size() == text.size() ? room - kept.size() : 0;
  return kept.size() == text.size() ? kept : kept + "…";
}

std::string end_within(const std::string& text, std::size_t& room) {
  const std::string kept = Quotable{.text = text}.part(text.size() - std::min(room, text.size()), room).text;
  room = kept.size() == text.size() ? room - kept.size() : 0;
  return kept.size() == text.size() ? kept : "…" + kept;
}

struct LabelledText {
  std::string label;
  std::string text;
};

LabelledText with_speaker(const Message& message) {
  return {message.fields().by_operator ? "operator" : std::string(to_string(message.role())), message.text()};
}

struct Neighbours {
  std::optional<LabelledText> earlier;
  std::optional<LabelledText> later;
};

std::vector<SourceView::Stretch> stretches_around(const LabelledText& whole, const Quotable& quoted,
                                                  const Neighbours& neighbours) {
  std::size_t room_before = surrounding_bytes;
  std::size_t room_after = surrounding_bytes;
  std::vector<SourceView::Stretch> stretches;
  stretches.push_back({whole.label, end_within(whole.text.substr(0, quoted.from), room_before), quoted.text,
                       start_within(whole.text.substr(quoted.from + quoted.text.size()), room_after)});
  if (const auto& earlier = neighbours.earlier; earlier && room_before > 0)
    stretches.insert(stretches.begin(), {earlier->label, end_within(earlier->text, room_before)});
  if (const auto& later = neighbours.later; later && room_after > 0)
    stretches.push_back({later->label, start_within(later->text, room_after)});
  return stretches;
}

Quotable stretch_quoted(const std::string& whole, const Quote& quote) {
  return Quotable{.text = whole}.part(std::min(quote.from, whole.size()), std::min(quote.size, whole.size()));
}

/// Reads sources as one person may see them.
class SourceReader {
 public:
  SourceReader(const Door& bot, const std::string& id, bool with_surroundings)
      : store_(bot.engine().store()),
        bot_(bot.config().name),
        person_(bot.config().user(id)),
        cutoff_(bot.config().expiry_cutoff(bot.environment().clock())),
        sources_(
            store_, bot_, [&config = bot.config()](const std::string& one) { return config.user(one).name; }, cutoff_),
        with_surroundings_(with_surroundings) {}

  Task<SourceView> read(Quote quote) {
    const QuoteSource& source = quote.source;
    const Scope scope{bot_, source.owner, source.conversation};
    SourceView view{.kind = kind_of(source, scope)};
    if (view.kind != SourceView::Kind::document && !is_theirs(source.owner)) co_return view;
    const std::string* whole = co_await sources_.text_of(source);
    if (whole == nullptr) co_return view;
    const Quotable quoted = stretch_quoted(*whole, quote);
    if (view.kind == SourceView::Kind::message) {
      co_await describe_message(view, source, quote);
    } else if (view.kind == SourceView::Kind::fact) {
      co_await describe_fact(view, source);
      view.is_gone = false;
      view.text = quoted.text;
    } else if (co_await describe_passage(view, source)) {
      view.is_gone = false;
      view.text = quoted.text;
      if (!with_surroundings_) co_return view;
      Neighbours neighbours;
      neighbours.earlier = co_await passage_at(source, source.number - 1);
      neighbours.later = co_await passage_at(source, source.number + 1);
      view.surroundings = stretches_around({view.place, *whole}, quoted, neighbours);
    }
    co_return view;
  }

  /// Unlike a quote, it is still shown once a fact of the same turn is forgotten, as it is in its conversation.
  Task<SourceView> read_origin(QuoteSource origin) {
    constexpr std::size_t most_bytes = 2000;
    SourceView view;
    co_await describe_message(view, origin, {.size = most_bytes});
    co_return view;
  }

 private:
  static SourceView::Kind kind_of(const QuoteSource& source, const Scope& scope) {
    if (!source.plugin.empty()) return SourceView::Kind::fact;
    if (!is_file_scope(scope)) return SourceView::Kind::message;
    return is_in_collection(scope) ? SourceView::Kind::document : SourceView::Kind::file;
  }

  [[nodiscard]] bool is_theirs(const std::string& id) const {
    return id == person_.name || std::ranges::count(person_.ids, id) > 0;
  }

  Task<std::optional<Message>> message_at(const QuoteSource& source) {
    const Scope scope{bot_, source.owner, source.conversation};
    if (source.owner.empty() || source.conversation.empty() || is_file_scope(scope)) co_return std::nullopt;
    std::optional<Message> message;
    try {
      message = co_await read_indexed_message(store_, scope, source.number);
    } catch (const Error& error) {
      if (error.code() != Errc::store_unreadable) throw;
    }
    if (!message || message->fields().time != source.time || source.time < cutoff_) co_return std::nullopt;
    if (!is_theirs(source.owner) && !is_theirs(message->fields().author)) co_return std::nullopt;
    co_return message;
  }

  Task<> locate(SourceView& view, Scope conversation, Message message) {
    if (is_theirs(conversation.owner) && !titles_.contains(conversation)) {
      std::string title;
      try {
        title = co_await read_title(store_, conversation);
      } catch (const Error& error) {
        if (error.code() != Errc::store_unreadable) throw;
      }
      titles_.emplace(conversation, std::move(title));
    }
    view.title = titles_[conversation];
    view.conversation = std::move(conversation);
    view.turn = message.turn();
    view.seq = message.seq();
    view.role = message.role();
    view.time = message.fields().time;
  }

  Task<> describe_message(SourceView& view, const QuoteSource& source, Quote quote) {
    const std::optional<Message> message = co_await message_at(source);
    if (!message) co_return;
    const Scope conversation{bot_, source.owner, source.conversation};
    const LabelledText whole = with_speaker(*message);
    const Quotable quoted = stretch_quoted(whole.text, quote);
    co_await locate(view, conversation, *message);
    view.is_gone = false;
    view.text = quoted.text;
    if (!with_surroundings_) co_return;
    const Neighbours neighbours = co_await messages_beside(conversation, source.number);
    view.surroundings = stretches_around(whole, quoted, neighbours);
  }

  Task<Neighbours> messages_beside(Scope conversation, Seq seq) {
    Neighbours neighbours;
    if (!is_theirs(conversation.owner) || store_.search_index() == nullptr) co_return neighbours;
    for (const Message& other : co_await read_messages_around(store_, conversation, seq, 1)) {
      if (other.seq() == seq || !co_await sources_.may_quote(conversation, other)) continue;
      (other.seq() < seq ? neighbours.earlier : neighbours.later) = with_speaker(other);
    }
    co_return neighbours;
  }

  /// Its surroundings are those of the message that it came from.
  Task<> describe_fact(SourceView& view, const QuoteSource& source) {
    const StoredFacts* facts = co_await sources_.facts(source.owner, source.plugin);
    const StoredFact* fact = facts != nullptr ? facts->find(static_cast<std::int64_t>(source.number)) : nullptr;
    if (const std::optional<QuoteSource> origin = fact != nullptr ? fact->origin : std::nullopt)
      view = co_await read_origin(*origin);
    view.kind = SourceView::Kind::fact;
    if (!view.conversation) view.time = source.time;
  }

  /// Returns false if its document is about to be erased.
  Task<bool> describe_passage(SourceView& view, const QuoteSource& source) {
    const Scope text{bot_, source.owner, source.conversation};
    if (view.kind == SourceView::Kind::document) {
      const std::optional<TextFacts> facts = co_await read_text_facts(store_, text);
      if (!facts) co_return false;
      view.file = facts->name;
    } else {
      if (!uses_.contains(text)) {
        std::optional<FileUse> found =
            co_await find_use(store_, text, [](const Scope&) -> Task<bool> { co_return true; });
        uses_.emplace(text, std::move(found));
      }
      // There is none once the message that brought it has been undone.
      if (const std::optional<FileUse> use = uses_.at(text)) {
        view.file = use->file.name;
        co_await locate(view, use->conversation, use->message);
      }
    }
    view.place = sources_.place_of(source);
    co_return true;
  }

  Task<std::optional<LabelledText>> passage_at(const QuoteSource& beside, Seq number) {
    const Quotable* passage = co_await sources_.message(beside.owner, beside.conversation, number);
    if (passage == nullptr) co_return std::nullopt;
    co_return LabelledText{sources_.place_of(passage->source), passage->text};
  }

  Store& store_;
  std::string bot_;
  User person_;
  std::optional<Time> cutoff_;
  Sources sources_;
  bool with_surroundings_;
  std::map<Scope, std::string> titles_;
  std::map<Scope, std::optional<FileUse>> uses_;
};

Task<std::vector<Quote>> read_quotes_of_turn(const Door& bot, const Scope& conversation, std::uint64_t turn) {
  co_await bot.require(conversation);
  Store& store = bot.engine().store();
  const Seq last = turn == last_seq ? last_seq : co_await last_record_before_turn(store, conversation, turn + 1);
  ShownTurnReader reader(store, conversation, last);
  const std::optional<std::vector<Record>> records = co_await reader.next();
  if (!records || records->front().turn != turn)
    throw Error(Errc::not_found, fmt::format("there is no turn {}; it may have been undone or erased", turn));
  co_return quotes_in(*records);
}

}  // namespace

Task<std::vector<SourceView>> read_turn_sources(Door bot, Scope conversation, std::uint64_t turn) {
  SourceReader reader(bot, conversation.owner, false);
  std::vector<SourceView> views;
  for (const Quote& quote : co_await read_quotes_of_turn(bot, conversation, turn)) {
    SourceView view = co_await reader.read(quote);
    views.push_back(std::move(view));
  }
  co_return views;
}

Task<SourceView> open_turn_source(Door bot, Scope conversation, std::uint64_t turn, std::size_t index) {
  const std::vector<Quote> quotes = co_await read_quotes_of_turn(bot, conversation, turn);
  if (index >= quotes.size())
    throw Error(Errc::not_found, fmt::format("turn {} has {} sources, counted from 0", turn, quotes.size()));
  SourceReader reader(bot, conversation.owner, true);
  co_return co_await reader.read(quotes[index]);
}

Task<SourceView> read_origin(Door bot, Scope owner, QuoteSource origin, bool with_surroundings) {
  SourceReader reader(bot, bot.allowed(std::move(owner)).owner, with_surroundings);
  co_return co_await reader.read_origin(std::move(origin));
}

}  // namespace confab
