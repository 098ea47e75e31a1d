#include "log/search/passage_candidates.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/texts.hpp"
#include "log/search/document_words.hpp"
#include "log/search/hits.hpp"
#include "log/search/passage_scan.hpp"
#include "log/search/wording.hpp"

namespace confab {
namespace {

/// With fewer passages of use than this, the index is asked for more.
constexpr std::size_t enough_passages = 8;
constexpr std::size_t most_names_tried = 16;
constexpr std::size_t most_named_files = 3;
/// They stand for a file of which only the name is known.
constexpr std::size_t opening_passages = 3;

using Document = PassageCandidates::Document;
using Describe = std::function<Task<std::optional<Document>>(const Scope& text)>;

class PassageGatherer {
 public:
  PassageGatherer(Store& store, const SearchSetting& setting, Describe describe)
      : store_(store), setting_(setting), describe_(std::move(describe)) {}

  Task<bool> may_show(const Scope& text) {
    if (is_text_scope(text) && described_.insert(text).second) {
      if (std::optional<Document> document = co_await describe_(text))
        found_.documents.emplace(text, std::move(*document));
    }
    const bool is_known = found_.documents.contains(text);
    co_return is_known;
  }

  Task<bool> may_show(const Scope& text, const Message& passage) {
    if (!co_await may_show(text)) co_return false;
    co_return !setting_.may_show_passage || co_await setting_.may_show_passage(text, passage);
  }

  /// For the searches that it shares with messages.
  [[nodiscard]] SearchSetting passage_setting() {
    return {.may_show = [this](const Scope& text, const Message& passage) { return may_show(text, passage); },
            .marker = setting_.marker,
            .meaning = setting_.meaning != nullptr ? setting_.meaning->of_passages.get() : nullptr,
            .catches_up = false,
            .on_damage = setting_.on_damage,
            .is_for_passages = true};
  }

  Task<> add_best(const std::vector<Scope>& within, const Topic& topic, std::size_t limit) {
    if (within.empty()) co_return;
    const Topic indexed{.words = as_indexed(kind_of_text(within.front()), topic.words)};
    const SearchSetting setting = passage_setting();
    add(co_await find_candidates(store_, within, indexed, limit, setting));
  }

  Task<> add_with_all(const std::vector<Scope>& within, const Topic& topic, std::size_t limit) {
    const SearchSetting setting = passage_setting();
    add(co_await find_matches(store_, within, as_indexed(WordsOf::sent_text, topic.words), Match::all, limit, setting));
  }

  Task<> add_opening(const Scope& text, std::size_t count) {
    for (Message& passage : co_await read_passages(store_, text, 1, count))
      found_.passages.push_back({.conversation = text, .message = std::move(passage)});
  }

  void add(std::vector<Candidate> more) { std::ranges::move(more, std::back_inserter(found_.passages)); }

  Task<PassageCandidates> finish() {
    std::vector<Candidate> all = std::exchange(found_.passages, {});
    // Of one that was found twice, the better match stays.
    std::ranges::sort(all, {}, [](const Candidate& one) {
      return std::tuple<const Scope&, Seq, std::size_t>(one.conversation, one.message.seq(),
                                                        one.index_rank.value_or(max_hits));
    });
    for (Candidate& one : all) {
      const Candidate* last = found_.passages.empty() ? nullptr : &found_.passages.back();
      const Seq previous = last != nullptr && last->conversation == one.conversation ? last->message.seq() : 0;
      if (previous == one.message.seq() || !co_await may_show(one.conversation, one.message)) continue;
      one.follows = previous != 0 && previous + 1 == one.message.seq();
      found_.passages.push_back(std::move(one));
    }
    co_return std::move(found_);
  }

 private:
  Store& store_;
  const SearchSetting& setting_;
  Describe describe_;
  std::set<Scope> described_;
  PassageCandidates found_;
};

Describe by_their_facts(Store& store, const std::vector<Scope>& within) {
  return [&store, &within](const Scope& text) -> Task<std::optional<Document>> {
    if (std::ranges::none_of(within, [&text](const Scope& scope) { return is_within(text, scope); }))
      co_return std::nullopt;
    std::optional<TextFacts> facts = co_await read_text_facts(store, text);
    if (!facts) co_return std::nullopt;
    co_return Document{std::move(facts->name)};
  };
}

Describe by_their_use(Store& store, const std::vector<Scope>& within, const SearchSetting& setting) {
  const std::function<Task<bool>(const Scope&)> fits = [&within, &setting](const Scope& conversation) -> Task<bool> {
    if (std::ranges::none_of(within, [&conversation](const Scope& scope) { return is_within(conversation, scope); }))
      co_return false;
    co_return !setting.may_see || co_await setting.may_see(conversation);
  };
  return [&store, &setting, fits](const Scope& text) -> Task<std::optional<Document>> {
    if (is_in_collection(text) || setting.spared_texts.contains(text)) co_return std::nullopt;
    std::optional<FileUse> use = co_await find_use(store, text, fits);
    if (!use) co_return std::nullopt;
    std::string name = use->file.name;
    co_return Document{std::move(name), std::move(use)};
  };
}

Task<bool> has_texts(Store& store, const Scope& owner) {
  const std::optional<Scope> before_texts = document_scope(owner, "");
  const std::vector<Scope> next = co_await store.list(owner, before_texts, 1);
  co_return !next.empty() && is_text_scope(next.front());
}

/// The texts of the files whose names have some or all of the topic's words, best first.
Task<std::vector<Scope>> find_named_texts(Store& store, const std::vector<Scope>& within, const Topic& topic,
                                          Match match, std::size_t limit, const std::string& marker) {
  const std::vector<std::string> words = as_indexed(WordsOf::file_name, topic.words);
  const SearchSetting setting{.marker = marker, .catches_up = false};
  std::vector<Scope> texts;
  for (const Candidate& found : co_await find_matches(store, within, words, match, limit, setting)) {
    for (const Attachment* file : documents_in(found.message)) {
      const std::size_t held = wording_of(file->name, topic).held().count();
      Scope text = text_scope(found.conversation, *file);
      if (held >= (match == Match::all ? topic.terms.size() : 1) && std::ranges::count(texts, text) == 0)
        texts.push_back(std::move(text));
    }
  }
  co_return texts;
}

}  // namespace

Task<PassageCandidates> look_in_documents(Store& store, std::vector<Scope> within, const Topic& topic,
                                          const SearchSetting& setting) {
  PassageGatherer gatherer(store, setting, by_their_facts(store, within));
  co_await gatherer.add_best(within, topic, enough_passages);
  co_return co_await gatherer.finish();
}

Task<PassageCandidates> scan_documents(Environment& environment, Store& store, std::vector<Scope> within,
                                       const Topic& topic, const SearchSetting& setting) {
  PassageGatherer gatherer(store, setting, by_their_facts(store, within));
  gatherer.add(co_await scan_passages(environment, store, within, topic));
  co_return co_await gatherer.finish();
}

Task<std::vector<Scope>> scopes_of_sent_texts(Store& store, std::vector<Scope> within) {
  std::set<Scope> texts;
  for (const Scope& scope : within) {
    if (!scope.conversation.empty()) {
      for (const FileUse& use : co_await documents_of(store, scope, max_documents_in_reach))
        texts.insert(text_scope(scope, use.file));
    } else if (scope.owner.empty() || co_await has_texts(store, scope)) {
      texts.insert(scope);
    }
  }
  co_return std::vector<Scope>(texts.begin(), texts.end());
}

Task<PassageCandidates> look_in_sent_files(Store& store, std::vector<Scope> within, std::vector<Scope> texts,
                                           const Topic& topic, Match match, std::size_t limit,
                                           const SearchSetting& setting) {
  std::erase_if(texts, [&setting](const Scope& text) { return setting.spared_texts.contains(text); });
  if (texts.empty() || topic.words.empty()) co_return PassageCandidates();
  PassageGatherer gatherer(store, setting, by_their_use(store, within, setting));
  const bool needs_all = match == Match::all;
  std::vector<Scope> named;
  for (Scope& text :
       co_await find_named_texts(store, within, topic, match, std::max(limit, most_names_tried), setting.marker)) {
    if (named.size() == std::max(limit, most_named_files)) break;
    if (!co_await gatherer.may_show(text)) continue;
    co_await gatherer.add_opening(text, needs_all ? 1 : opening_passages);
    named.push_back(std::move(text));
  }
  if (needs_all) {
    co_await gatherer.add_with_all(texts, topic, limit);
  } else {
    co_await gatherer.add_best(texts, topic, limit);
    // However many better matches other files have.
    named.resize(std::min(named.size(), most_named_files));
    co_await gatherer.add_best(named, topic, 0);
  }
  co_return co_await gatherer.finish();
}

}  // namespace confab
