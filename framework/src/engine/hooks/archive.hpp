#pragma once

#include <confab/search.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/core/bot_core.hpp"
#include "engine/hooks/asker.hpp"
#include "log/conversations/conversations.hpp"
#include "log/quotes/sources.hpp"
#include "log/search/recall.hpp"

namespace confab {

/// See `Context::archive`. It must not outlive the asker.
class VisibleConversations : public Archive {
 public:
  VisibleConversations(BotCore& bot, const Asker& asker);

  [[nodiscard]] bool is_private() const override { return is_private_; }
  Task<std::vector<Hit>> search(SearchQuery query) override;
  Task<std::vector<Message>> read_around(Scope conversation, Seq seq, std::size_t each_side) override;

  /// Whether `conversation` is in the archive.
  Task<bool> holds(Scope conversation);

  /// For the cue of turn number `turn`, whose request holds this conversation from record `first_in_view` on.
  /// `is_new` says whether it lacks a text, and it has no need of the files with `spared_texts`.
  Task<std::vector<Hit>> recall(const Cue& cue, const Intent& intent, std::uint64_t turn, Seq first_in_view,
                                std::function<bool(std::string_view)> is_new, std::set<Scope> spared_texts,
                                std::size_t max_bytes);

 private:
  /// A group also sees what it said on the side. Call it before `scopes`.
  Task<> look_aside();
  [[nodiscard]] std::vector<Scope> scopes() const;
  /// For a conversation within `scopes`.
  Task<bool> is_visible(const Scope& conversation);
  /// An index that lags does not know of it yet.
  Task<bool> was_just_undone(const Scope& conversation, Seq seq);
  /// Finds out side by side what those two would for each conversation in turn.
  Task<> foresee(std::vector<Scope> conversations);
  /// Neither the question that is being answered nor what was forgotten may bring up the messages around it.
  SearchSetting setting_for(Sources& sources, std::uint64_t asking_turn, bool with_forgotten);
  Task<std::optional<Nearness>> nearness(const std::string& query);
  /// `has_files`: those of its conversations are to be searched too.
  Task<> take_in_backlog(SearchIndex& index, Seq first_in_view, bool has_files);

  BotCore& bot_;
  const Asker& asker_;
  const Scope& here_;
  std::string end_user_;
  bool is_private_;
  bool index_lags_ = false;
  std::vector<Scope> asides_;
  std::map<Scope, bool> visible_;
  std::map<Scope, SeqRanges> undone_;
};

}  // namespace confab
