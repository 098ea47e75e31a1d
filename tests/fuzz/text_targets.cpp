#include <algorithm>
#include <array>
#include <confab/quote.hpp>
#include <confab/turn.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "extract/file_names.hpp"
#include "extract/file_types.hpp"
#include "extract/media_types.hpp"
#include "extract/passages.hpp"
#include "extract/pdf_columns.hpp"
#include "extract/plain_text.hpp"
#include "extract/readers.hpp"
#include "fuzz/target.hpp"
#include "log/quotes/filling.hpp"
#include "log/quotes/trace.hpp"
#include "log/search/date_words.hpp"
#include "log/search/intent.hpp"
#include "log/search/query.hpp"
#include "log/search/search.hpp"
#include "log/search/words.hpp"
#include "log/vectors/pieces.hpp"
#include "models/providers/output_schema.hpp"
#include "models/request/output_check.hpp"
#include "models/schema/schema.hpp"
#include "tokenizer/splitter.hpp"

namespace confab::fuzz {
namespace {

bool fuzz_text(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  std::string quoted;
  append_json_string(quoted, text);
  require(Json::parse(quoted).get<std::string>() == text, "a JSON library reads the text back");
  for (const std::size_t limit : {input.size() / 3, input.size() - (input.size() / 8)}) {
    const std::string shorter = excerpt(text, limit);
    require(shorter.size() <= limit && is_utf8(shorter) && is_utf8(shorten(text, limit)), "no cut damages text");
  }
  return true;
}

bool fuzz_time(std::string_view input) {
  const std::optional<Time> time = parse_time(input);
  require(!time || parse_time(format_time(*time)) == time, "a time reads as it was written");
  const std::optional<Duration> duration = parse_duration(input);
  require(!duration || (*duration >= Duration() && !format_duration(*duration).empty()), "no duration is negative");
  return time || duration;
}

bool fuzz_splitter(std::string_view input) {
  static const std::vector splitters{bpe::Splitter(bpe::Splitting::cl100k), bpe::Splitter(bpe::Splitting::o200k)};
  const std::string text = valid_utf8(std::string(input));
  for (const bpe::Splitter& splitter : splitters) {
    std::string joined;
    splitter.split(text, [&joined](std::string_view word) {
      require(!word.empty() && is_utf8(word), "a word is whole characters");
      joined += word;
    });
    require(joined == text, "the words are the whole text");
  }
  return true;
}

bool fuzz_passages(std::string_view input) {
  using enum extract::Shape;
  const auto without_space = [](std::string text) {
    std::erase_if(text, [](char byte) { return is_blank({&byte, 1}); });
    return text;
  };
  require(!type_of_file("a.doc", input).media_type.empty(), "every file has a type");
  const std::string text = extract::tidy_text(std::string(input));
  require(extract::with_columns_in_order(text, text) == text, "pages are only exchanged");
  for (const extract::Shape shape : {lines, markdown, outline, rows, sheets, pages}) {
    std::string joined;
    for (const FilePassage& passage : extract::split_passages(text, shape)) {
      require(!is_blank(passage.text) && passage.text.size() <= extract::max_passage_bytes, "a passage can be quoted");
      require(is_utf8(passage.text) && is_utf8(passage.place), "no cut damages text");
      require(passage.place.find('\n') == std::string::npos, "a place is one line");
      joined += passage.text;
    }
    require(shape == sheets || without_space(joined) == without_space(text), "the passages are the whole text");
  }
  return !text.empty();
}

bool fuzz_search_words(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  std::vector<std::string> query;
  for (const TextKind kind : {TextKind::message, TextKind::query}) {
    split_words(text, kind, [&](const Word& word) {
      require(!word.folded.empty() && is_utf8(word.folded), "a folded word is whole characters");
      require(word.begin < word.end && word.end <= text.size(), "a word lies within its text");
      query.assign(1, std::string(word.folded));
      return true;
    });
  }
  const std::string shown = excerpt_of(text, stretch_around(text, query));
  require(is_utf8(shown) && shown.find('\n') == std::string::npos, "an excerpt is one line of text");
  return !query.empty();
}

/// The input is a fact, and after its first line a reply.
bool fuzz_trace(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  const std::string fact = text.substr(0, text.find('\n'));
  const Trace trace = Trace::of(fact, {});
  const std::array traces{&trace};
  require(is_utf8(without_traces(text, traces)), "only whole characters are taken out");
  require(has_traces(fact, traces) == !trace.rare.empty(), "a fact is recognized in its own words");
  return !trace.rare.empty();
}

/// The input is a list of a schema and arguments.
bool fuzz_schema(std::string_view input) {
  const Json pair = json_in(input);
  if (!pair.is_array() || pair.size() != 2) return false;
  const std::optional<std::string> fault = schema_fault(pair[0], pair[1]);
  require(!fault || (!fault->empty() && is_utf8(*fault)), "a fault is words for the model");
  require(is_utf8(schema_flaw(pair[0]).value_or("")), "a flaw is words for the schema's author");
  return true;
}

bool fuzz_file_name(std::string_view input) {
  const std::string name = plain_file_name(input);
  require(is_utf8(name) && name.size() <= 200 && !name.empty() && name != "." && name != ".." &&
              std::ranges::none_of(name, [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == '\\'; }),
          "a name is one line, and leads to no other folder");
  return name != input;
}

bool fuzz_rtf(std::string_view input) {
  const FileBytes once = extract::prepared_for_reader(extract::rtf_type, std::make_shared<const std::string>(input));
  require(*extract::prepared_for_reader(extract::rtf_type, once) == *once, "one pass mends all");
  require(once->size() >= input.size(), "nothing is lost");
  return *once != input;
}

bool fuzz_query(std::string_view input) {
  constexpr Time now = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1);
  const std::string text = valid_utf8(std::string(input));
  const Intent intent = intent_of({.message = text, .earlier = {Message(Role::user, text)}});
  require(is_utf8(intent.query()), "an embedding model gets UTF-8");
  // Recall must not fail a turn, whatever the message.
  topic_of(intent.text, now, intent.context);
  const std::optional<Topic> topic = unless_refused([&] { return topic_of(text, now); });
  if (!topic) return false;
  require(topic->words.size() <= max_query_words && topic->terms.size() <= topic->words.size(), "the words are few");
  for (const Period& period : topic->periods)
    require(period.begin < period.end && closeness_to({&period, 1}, period.begin) == 1, "a period holds its start");
  for (const std::string& word : words_within(topic->periods, "", 8))
    require(is_plain_name(word, 10), "a date is one word of the index");
  return !topic->periods.empty();
}

/// The input's first line is quoted twice, and the rest is an edit of that text.
bool fuzz_quotes(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  const Quotable whole{.text = text.substr(0, text.find('\n'))};
  const Quotable part = whole.part(whole.text.size() / 3, whole.text.size() / 2);
  require(is_utf8(part.text) && whole.text.substr(part.from).starts_with(part.text), "a part is where it says");
  QuotingText quoting;
  quoting.add("[").quote(whole).add("] [").quote_in_json(part).add("]");
  quoting.edit(text.substr(text.find('\n') + 1));
  std::string filled = quoting.own_words();
  bool has_kept_one = false;
  for (auto quote = quoting.quotes().rbegin(); quote != quoting.quotes().rend(); ++quote) {
    if (quote->form == Quote::Form::derived) continue;
    filled.insert(quote->at, quoted_as(quote->form, whole.text.substr(quote->from, quote->size)));
    has_kept_one = true;
  }
  require(is_utf8(quoting.own_words()) && filled == quoting.text(), "what is stored fills in to the edited text");
  return has_kept_one;
}

bool fuzz_vector_pieces(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  for (const std::string_view piece : pieces_of(text))
    require(!is_blank(piece) && piece.size() <= max_piece_bytes && is_utf8(piece), "a service takes each piece");
  const std::vector<StoredPiece> pieces = decode_pieces(input, "s", 3);
  const std::string written = encode_pieces("s", pieces);
  require(encode_pieces("s", decode_pieces(written, "s", 3)) == written, "vectors read as they were written");
  return !pieces.empty();
}

bool fuzz_awaited_call(std::string_view input) {
  const Json arguments = json_in(input);
  if (!arguments.is_object()) return false;
  const std::string line = describe_awaited({{.call = {"id", "tool", std::string(input)}}});
  require(line.find_first_of("\n\r\x1B") == std::string::npos && line.find("\u202E") == std::string::npos,
          "nothing in a call can hide a part of it");
  require(parse_json(line.substr(line.find('{'))) == arguments, "whoever approves sees what the tool will read");
  return true;
}

bool fuzz_json_reply(std::string_view input) {
  Request asked;
  asked.output.emplace();
  Reply reply{.parts = {Text{valid_utf8(std::string(input))}}};
  if (hold_to(asked, reply)) return false;
  require(parse_json(reply.text()).is_object() && trimmed(reply.text()).starts_with('{'), "a reply is its JSON alone");
  return true;
}

/// The input is a list of a schema and a reply.
bool fuzz_output_schema(std::string_view input) {
  const Json pair = json_in(input);
  if (!pair.is_array() || pair.size() != 2 || !unless_refused([&] { return checked_output_schema(pair[0]); }))
    return false;
  require(output_fault(pair[0], pair[1], Keys::all).has_value() ==
              output_fault(pair[0], pair[1], Keys::of_schema).has_value(),
          "whether a reply fits does not depend on how its fault is told");
  const Json eased = schema_for_grammar(pair[0]);
  require(schema_for_grammar(eased) == eased, "one pass eases all");
  const std::optional<ClosedSchema> closed = closed_schema(pair[0], {true, true});
  require(!closed || closed->schema.is_object(), "a service is sent a schema");
  return closed.has_value();
}

}  // namespace

Targets text_targets() {
  return {{"text", fuzz_text},
          {"time", fuzz_time},
          {"splitter", fuzz_splitter},
          {"search_words", fuzz_search_words},
          {"passages", fuzz_passages},
          {"trace", fuzz_trace},
          {"schema", fuzz_schema},
          {"file_name", fuzz_file_name},
          {"rtf", fuzz_rtf},
          {"query", fuzz_query},
          {"quotes", fuzz_quotes},
          {"vector_pieces", fuzz_vector_pieces},
          {"awaited_call", fuzz_awaited_call},
          {"json_reply", fuzz_json_reply},
          {"output_schema", fuzz_output_schema}};
}

}  // namespace confab::fuzz
