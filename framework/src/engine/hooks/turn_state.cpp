#include "engine/hooks/turn_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/hooks/view.hpp"
#include "engine/window/document_forms.hpp"
#include "log/conversations/end_users.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/shown_files.hpp"
#include "log/transcript/unseen.hpp"
#include "models/request/file_words.hpp"
#include "models/request/fill.hpp"
#include "models/request/unseen.hpp"

namespace confab {
namespace {

/// A caller's `truncation: disabled` is passed over for old turns, which are cut as ever, but holds for its message.
bool wants_whole_prompt(TurnRecords turn) {
  const auto* settings = last_of<TurnSettings>(turn);
  return settings != nullptr && std::ranges::count(settings->passed_over, "truncation") > 0;
}

/// The newest, since each turn's record holds them.
std::vector<ShownFile> files_in(const Request& request) {
  constexpr std::size_t most = 32;
  constexpr std::array forms{"name", "text", "file"};
  std::vector<ShownFile> files;
  for (const Message& message : request.messages) {
    if (!has_images(message) && !has_attachments(message)) continue;
    for (const Part& part : message.parts()) {
      if (const auto* image = part.as<Image>(); image != nullptr && !image->digest.empty())
        files.push_back({message.seq(), short_id(image->digest), "image", tokens_per_image});
      if (const auto* file = part.as<Attachment>()) {
        files.push_back({message.seq(), short_id(file->digest), forms.at(static_cast<std::size_t>(file->form)),
                         estimate_tokens(*file)});
      }
    }
  }
  if (files.size() > most) files.erase(files.begin(), files.end() - most);
  return files;
}

}  // namespace

TurnState::TurnState(BotCore& owner, std::shared_ptr<Conversation> open_conversation, Listener turn_listener)
    : bot(owner),
      conversation(std::move(open_conversation)),
      stop(conversation->running),
      listener(std::move(turn_listener)),
      prompts(prompts_of(records())),
      prompt(whole_prompt_of(records())),
      user(bot.config.user(prompt.fields().author.empty() ? conversation->scope().owner : prompt.fields().author)) {
  const Window& window = conversation->window();
  auto [usual, why] = bot.usual_model(window);
  choose_model(usual, std::move(why));
  model_is_fixed = usual.model.name == window.checkpoint.chosen_model;
  previous_request = window.checkpoint.last_request;
  const auto* settings = last_of<TurnSettings>(records());
  end_user = end_user_of_turn(window.checkpoint, settings);
  has_several_end_users = window.checkpoint.end_user == several_end_users;
  if (const auto* step = last_of<Step>(records())) {
    account.usage = step->usage;
    account.changes = step->changes;
    account.calls = step->calls;
  }
  if (settings != nullptr && !settings->passed_over.empty())
    note_change("confab", fmt::format("passed over the caller's `{}`", fmt::join(settings->passed_over, "`, `")));
}

const Json& TurnState::metadata() {
  if (!metadata_) metadata_ = prompt.fields().metadata.empty() ? Json::object() : parse_json(prompt.fields().metadata);
  return *metadata_;
}

TokenScale TurnState::scale() const {
  return account.measure ? TokenScale(*account.measure, model->tokenizer.get())
                         : scale_for(conversation->window().checkpoint, *model);
}

Seq TurnState::cut_under(const std::string& limit) const {
  const auto found = std::ranges::find(new_cuts, limit, &Cut::limit);
  return found != new_cuts.end() ? found->first : conversation->window().checkpoint.cut_under(limit);
}

void TurnState::add_cut(const std::string& limit, Seq first) {
  if (first <= cut_under(limit)) return;
  std::erase_if(new_cuts, [&limit](const Cut& cut) { return cut.limit == limit; });
  new_cuts.push_back({limit, first});
}

void TurnState::choose_model(const ReadyModel& chosen, std::string why) {
  if (model != &chosen) {
    account.measure.reset();
    proven_room.reset();
  }
  model = &chosen;
  account.model = chosen.model.name;
  account.why = std::move(why);
}

void TurnState::emit(Event::Kind kind, std::string_view text, std::string_view detail) const {
  if (progress) progress->show({kind, text, detail});
  if (listener.on_event) listener.on_event({kind, text, detail});
}

void TurnState::note_change(const std::string& by, const std::string& what) {
  constexpr std::size_t max_changes = 200;
  Change change{by, excerpt(bot.environment.redact(what), 500)};
  std::vector<Change>& changes = account.changes;
  if (changes.size() < max_changes && std::ranges::find(changes, change) == changes.end())
    changes.push_back(std::move(change));
}

void TurnState::settle_stream() {
  streamed.clear();
  has_streamed_ = false;
}

void TurnState::on_text(std::string_view text) {
  if (output || required_call) return;
  if (!account.first_word && last_of<Resumed>(records()) == nullptr && last_of<Recovery>(records()) == nullptr &&
      !records().empty())
    account.first_word = std::max(Duration::zero(), bot.environment.clock().now() - records().front().time);
  has_streamed_ = true;
  streamed += text;
  emit(Event::Kind::text, text);
}

void TurnState::on_reasoning(std::string_view text) {
  has_streamed_ = true;
  emit(Event::Kind::reasoning, text);
}

void TurnState::on_reset() {
  streamed.clear();
  if (std::exchange(has_streamed_, false)) emit(Event::Kind::reset);
}

void TurnState::on_request(const FittedRequest& fitted, const Target& target) {
  if (has_shortened_prompt(fitted, target) && wants_whole_prompt(records())) {
    throw Error(Errc::context_overflow,
                fmt::format("this message does not fit in the {} tokens that a request to {} may take; shorten it, or "
                            "set `truncation` to auto to send an excerpt",
                            target.room, target.model.name));
  }
  set_unseen(account.changes, unseen_of(fitted, target));
  set_shown_files(account.changes, files_in(fitted.request));
  offered_tools = fitted.request.tools;
  Fill fill = fill_of(fitted, target, previous_request);
  const auto is_of_files = [](const Cut& cut) { return is_cut_of_images(cut) || is_cut_of_documents(cut); };
  if (fill.prefix_break == "messages" && std::ranges::any_of(new_cuts, is_of_files)) fill.prefix_break = "cut";
  if (account.fill && !account.fill->prefix_break.empty()) fill.prefix_break = account.fill->prefix_break;
  account.fill = std::move(fill);
}

bool TurnState::has_shown_text() const {
  if (output || required_call) return false;
  return (listener.on_event && listener.shows_text) || (progress && progress->text_is_seen);
}

bool TurnState::has_audience() const { return listener.on_event || (progress && progress->is_followed()); }

void TurnState::on_notice(const std::string& what) {
  if (std::ranges::count(unseen_in(account.changes), what) == 0) note_change("confab", what);
  emit(Event::Kind::notice, what);
}

}  // namespace confab
