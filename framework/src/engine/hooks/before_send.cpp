#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/limits.hpp"
#include "base/message_cache.hpp"
#include "base/strings.hpp"
#include "engine/hooks/contexts.hpp"
#include "engine/hooks/demands.hpp"
#include "engine/hooks/file_tools.hpp"
#include "engine/hooks/hooks.hpp"
#include "engine/hooks/passages.hpp"
#include "engine/hooks/recalling.hpp"
#include "engine/hooks/resent_view.hpp"
#include "engine/hooks/turn_tools.hpp"
#include "engine/hooks/view.hpp"
#include "engine/window/aside.hpp"
#include "log/transcript/images.hpp"
#include "models/request/file_forms.hpp"
#include "models/request/output_check.hpp"
#include "models/request/unseen.hpp"

namespace confab {
namespace {

std::size_t count_missing(const std::vector<Message>& messages, const std::vector<Message>& others) {
  std::vector<const MessageFields*> present;
  present.reserve(others.size());
  for (const Message& other : others) present.push_back(&other.fields());
  std::ranges::sort(present);
  return static_cast<std::size_t>(std::ranges::count_if(messages, [&present](const Message& message) {
    return !std::ranges::binary_search(present, &message.fields());
  }));
}

Time expiry_cutoff(const BotCore& bot) { return bot.config.expiry_cutoff(bot.environment.clock()).value_or(Time()); }

/// A view in the making, for one model.
struct Shaping : Shaped {
  void note_change(TurnState& turn, const std::string& by, const std::string& what) {
    const std::size_t before = turn.account.changes.size();
    turn.note_change(by, what);
    if (turn.account.changes.size() > before) changes.push_back(turn.account.changes.back());
  }

  /// Those of the turn's changes that are true only of this view.
  std::vector<Change> changes;
  /// Those of `TurnState::new_notes`, with their quotes filled in.
  std::vector<Note> notes;
  /// The plugins' cuts have dropped what is before this record.
  Seq cut_at = 0;
  /// False while hooks run a second time, for the model that a later one picked.
  bool may_pick = true;
  /// The names of the built-in tools that the hooks were shown.
  std::vector<std::string> file_tools;
};

/// To the newest of the turn's messages, as `view_of` will once the note is stored.
void add_to_prompt(std::vector<Message>& messages, const TurnState& turn, const Note& note) {
  const std::size_t at = current_turn_start(messages, turn.prompts.empty() ? turn.prompt : turn.prompts.back());
  if (at == messages.size()) return;
  std::vector<Part> parts = messages[at].parts();
  parts.emplace_back(note);
  messages[at] = messages[at].with_parts(std::move(parts));
}

void add_note(TurnState& turn, Shaping& shaped, const std::string& from, QuotingText text) {
  text.edit(excerpt(turn.bot.environment.redact_content(text.text()), limits::message_bytes));
  turn.new_notes.push_back({from, text.own_words(), text.quotes()});
  add_to_prompt(shaped.view.messages, turn, shaped.notes.emplace_back(Note{from, text.text()}));
}

std::int64_t tokens_only_named(const Message& message) {
  std::int64_t tokens = 0;
  if (!has_attachments(message)) return tokens;
  for (const Part& part : message.parts()) {
    const auto* file = part.as<Attachment>();
    if (file != nullptr && has_text(*file) && file->form == FileForm::name) tokens += file->text_tokens;
  }
  return tokens;
}

class SendContext : public TurnContextOf<BeforeSend> {
 public:
  SendContext(TurnState& state, const ReadyPlugin& owner, std::shared_ptr<Shaping> shaped, Occasion occasion)
      : TurnContextOf(state, owner), shaped_(std::move(shaped)), occasion_(occasion) {
    if (const Seq first = turn().cut_under(limit()); first != 0) {
      drop_before(shaped_->view.messages, first);
      note_cut(first);
    }
  }

  [[nodiscard]] const Model& model() const override {
    has_measured_ = true;
    return turn().model->model;
  }

  [[nodiscard]] Occasion occasion() const override { return occasion_; }
  [[nodiscard]] const Request& view() const override { return shaped_->view; }

  [[nodiscard]] Request& edit_view() override {
    if (!before_edits_) before_edits_ = view();
    return shaped_->view;
  }

  [[nodiscard]] std::int64_t tokens() const override {
    has_measured_ = true;
    return scale().of(view());
  }
  [[nodiscard]] std::int64_t tokens(const Message& message) const override {
    has_measured_ = true;
    return scale().of(message);
  }
  [[nodiscard]] std::int64_t uncut_tokens() const override {
    std::int64_t tokens = scale().of(view());
    for (const Message& earlier : turn().conversation->window().history)
      tokens += earlier.seq() < shaped_->cut_at ? scale().of(earlier) + tokens_only_named(earlier) : 0;
    for (const Message& shown : view().messages) tokens += tokens_only_named(shown);
    return tokens;
  }

  void cut(std::size_t count) override {
    const std::size_t before = view().messages.size();
    const Seq first = drop_oldest(shaped_->view.messages, count, message());
    if (first == 0) return;
    turn().add_cut(limit(), first);
    note_cut(first);
    changed_view(fmt::format("cut {} messages", before - view().messages.size()));
  }

  void attach_note(std::string text) override { attach_note(QuotingText().add(text)); }
  void attach_note(QuotingText text) override { attach_as(plugin().name, std::move(text)); }
  void attach_note(std::string_view topic, QuotingText text) override {
    if (!is_plain_name(topic, 32)) throw Error(Errc::invalid_input, "a note's topic must be a plain word");
    attach_as(fmt::format("{}/{}", plugin().name, topic), std::move(text));
  }

  Task<std::vector<Hit>> recall(std::size_t max_bytes) override {
    if (has_recalled()) co_return std::vector<Hit>();
    co_return co_await recall_for(turn(), *this, view(), max_bytes);
  }

  Task<std::vector<Hit>> recall_documents(std::size_t max_bytes) override {
    return recall_own_documents(turn(), *this, plugin(), view(), max_bytes);
  }

  void keep_in_view(std::string text) override { keep_in_view(QuotingText().add(text)); }
  void keep_in_view(QuotingText text) override {
    standing_note_ = std::move(text);
    standing_note_.edit(environment().redact_content(standing_note_.text()));
  }
  [[nodiscard]] bool has_standing_note() const { return !standing_note_.text().empty(); }

  void settle_standing_note() {
    const Seq first_kept = turn().cut_under(turn().model->cut_limits.back());
    const Note* newest = nullptr;
    std::int64_t tokens_sent = scale().of(view());
    for (const Message& earlier : view().messages) {
      if (earlier.seq() < first_kept) {
        tokens_sent -= scale().of(earlier);
        continue;
      }
      for (const Part& part : earlier.parts()) {
        if (const auto* note = part.as<Note>(); note != nullptr && note->from == plugin().name) newest = note;
      }
    }
    const bool is_outdated = newest == nullptr || newest->text != standing_note_.text();
    // Once the message has been sent, a note may join it only where a cut has changed the request anyway.
    const bool may_attach = !has_been_sent(turn().records()) || !turn().new_cuts.empty() ||
                            (newest == nullptr && last_of<Cut>(turn().records()) != nullptr);
    const bool will_be_cut = tokens_sent > turn().proven_room.value_or(turn().model->model.room());
    if ((is_outdated && may_attach) || will_be_cut) attach_note(standing_note_);
  }

  void use_model(std::string_view name, std::string why) override {
    const ReadyModel& chosen = turn().bot.assembly.models.get(name);
    if (turn().model_is_fixed || !shaped_->may_pick) return;
    turn().choose_model(chosen,
                        fmt::format("{}: {}", plugin().name, excerpt(environment().redact(std::move(why)), 500)));
    scale_.reset();
    changed(fmt::format("picked the model {}", name));
  }

  void answer(std::string text) override {
    shaped_->answer = valid_utf8(std::move(text));
    turn().account.model.clear();
    turn().account.why = plugin().name + " answered";
    changed("answered by itself");
  }

  void review_edits() {
    if (!before_edits_) return;
    const Request& before = *before_edits_;
    if (view().system != before.system) changed_view("changed the system prompt");
    if (view().summary != before.summary) changed_view("changed the summary");
    if (view().output != before.output || view().required_call != before.required_call) {
      if (shaped_->view.output) check_output_format(*shaped_->view.output);
      changed_view("changed what the reply must be");
    }
    if (view().tools != before.tools) {
      check_added_tools(shaped_->view, turn().bot.assembly);
      changed_view("changed the tools");
    }
    const std::size_t removed = count_missing(before.messages, view().messages);
    const std::size_t added = count_missing(view().messages, before.messages);
    if (removed + added > 0) {
      changed_view(fmt::format("edited the messages: {} out, {} in", removed, added));
    } else if (!std::ranges::equal(before.messages, view().messages, are_copies)) {
      changed_view("reordered the messages");
    }
  }

  [[nodiscard]] bool has_changed_view() const { return has_cut_ || before_edits_; }
  /// Whether its hook may have acted otherwise for the model that has been picked since.
  [[nodiscard]] bool depends_on_model() const { return has_measured_ || has_cut_ || turn().cut_under(limit()) != 0; }
  /// For a hook that need not run again.
  void move_to(std::shared_ptr<Shaping> shaped) { shaped_ = std::move(shaped); }

 private:
  [[nodiscard]] bool has_note(const std::function<bool(const Note*)>& fits) const {
    return std::ranges::any_of(since_last_prompt(turn().records()), fits, &Record::as<Note>) ||
           std::ranges::any_of(turn().new_notes, [&fits](const Note& note) { return fits(&note); });
  }

  /// A request that is made again, after a crash or for a fallback, has its note already.
  [[nodiscard]] bool has_recalled() const {
    return has_note([this](const Note* note) {
      return note != nullptr && note->from.substr(0, note->from.find('/')) == plugin().name &&
             std::ranges::any_of(note->quotes, [](const Quote& quote) { return quote.source.plugin.empty(); });
    });
  }

  void attach_as(const std::string& from, QuotingText text) {
    if (is_blank(text.text()) || has_note([&from](const Note* note) { return note != nullptr && note->from == from; }))
      return;
    add_note(turn(), *shaped_, from, std::move(text));
    changed("attached a note");
  }

  void changed_view(const std::string& what) { shaped_->note_change(turn(), plugin().name, what); }
  void note_cut(Seq first) {
    has_cut_ = true;
    shaped_->cut_at = std::max(shaped_->cut_at, first);
  }

  [[nodiscard]] const std::string& limit() const { return turn().model->cut_limits[plugin().index]; }
  [[nodiscard]] const TokenScale& scale() const { return scale_ ? *scale_ : scale_.emplace(turn().scale()); }

  std::shared_ptr<Shaping> shaped_;
  Occasion occasion_;
  std::optional<Request> before_edits_;
  QuotingText standing_note_;
  mutable std::optional<TokenScale> scale_;
  bool has_cut_ = false;
  /// It has looked at the model, or at sizes, which are the model's.
  mutable bool has_measured_ = false;
};

/// Runs the hooks in order. Where a router stands among them does not matter: what those before it made for another
/// model is made again.
class Shaper {
 public:
  Shaper(TurnState& turn, BeforeSend::Occasion occasion)
      : turn_(turn), hooks_(turn.bot.assembly.before_send), occasion_(occasion), earlier_cuts_(turn.new_cuts) {}

  Task<Shaped> run() {
    co_await begin_view();
    contexts_.reserve(hooks_.size());
    for (std::size_t at = 0; at < hooks_.size(); ++at) {
      const ReadyModel* const model_before = turn_.model;
      contexts_.emplace_back();
      co_await run_hook_at(at);
      if (!shaped_->answer && turn_.model != model_before && is_made_for_its_model()) co_await shape_again();
      if (shaped_->answer) co_return std::move(*shaped_);
    }
    bool needs_reader = quotes_sent_file();
    if (turn_.conversation->window().checkpoint.has_documents) needs_reader = co_await add_passages() || needs_reader;
    settle_file_tools(turn_, shaped_->view, std::move(shaped_->file_tools), needs_reader);
    for (const auto& context : contexts_) {
      if (context->has_standing_note()) context->settle_standing_note();
    }
    withhold_added_tools();
    co_return std::move(*shaped_);
  }

 private:
  Task<> begin_view() {
    std::vector<Note> notes = shaped_ ? shaped_->notes : std::vector<Note>();
    shaped_ = std::make_shared<Shaping>(Shaping{{co_await shown_view(turn_)}});
    shaped_->notes = std::move(notes);
    if (withhold_from_visitor(turn_, shaped_->view))
      shaped_->note_change(turn_, "confab", "left out the tools that are not listed for visitors");
    show_as_resent(turn_, shaped_->view);
    add_demands(turn_, shaped_->view);
    const bool has_lent = co_await lend_side_turns(*turn_.bot.store, turn_.conversation->scope(),
                                                   shaped_->view.messages, expiry_cutoff(turn_.bot));
    if (has_lent) shaped_->note_change(turn_, "confab", "added what was said on the side");
    for (const Note& note : shaped_->notes) add_to_prompt(shaped_->view.messages, turn_, note);
    const bool has_files = std::ranges::any_of(shaped_->view.messages, has_attachments);
    if (has_files) co_await choose_document_forms(turn_, shaped_->view);
    if (const std::size_t count = cut_old_images(turn_, shaped_->view); count > 0)
      shaped_->note_change(turn_, "confab", fmt::format("cut {} old image{}", count, count == 1 ? "" : "s"));
    if (const std::size_t count = has_files ? cut_old_documents(turn_, shaped_->view) : 0; count > 0)
      shaped_->note_change(turn_, "confab", fmt::format("cut {} document{}", count, count == 1 ? "" : "s"));
    shaped_->file_tools = offer_file_tools(turn_, shaped_->view);
  }

  /// Returns whether the conversation has a document that the request does not show whole.
  Task<bool> add_passages() {
    Request& view = shaped_->view;
    drop_before(view.messages, turn_.cut_under(turn_.model->cut_limits.back()));
    std::vector<FileUse> documents = co_await documents_not_shown(turn_, view);
    if (documents.empty()) co_return false;
    QuotingText note = co_await note_of_passages(turn_, view, std::move(documents));
    if (note.quotes().empty()) co_return true;
    turn_.note_change("confab", "attached passages of files that are not shown whole");
    add_note(turn_, *shaped_, std::string(passage_note_source), std::move(note));
    co_return true;
  }

  [[nodiscard]] bool quotes_sent_file() const {
    const Scope& conversation = turn_.conversation->scope();
    std::set<Scope> texts = files_quoted_in(turn_.conversation->window(), conversation, first_sent(turn_));
    for (const Note& note : turn_.new_notes) add_files_quoted(note.quotes, conversation, texts);
    return !texts.empty();
  }

  Task<> run_hook_at(std::size_t at) {
    const auto& hook = hooks_[at];
    const auto context = contexts_[at] = std::make_shared<SendContext>(turn_, *hook.plugin, shaped_, occasion_);
    const auto code = [&hook, context]() -> Task<> {
      co_await hook.value(*context);
      context->review_edits();
    };
    return in_hook_span(*context, *hook.plugin, "before_send",
                        run_plugin_code(turn_.bot, *hook.plugin, "before_send", code, turn_.stop.get()));
  }

  /// The last hook that ran has picked another model.
  [[nodiscard]] bool is_made_for_its_model() const {
    return std::ranges::any_of(turn_.conversation->window().history, has_images) ||
           std::ranges::any_of(shaped_->view.messages, has_attachments) ||
           std::any_of(contexts_.begin(), std::prev(contexts_.end()), std::mem_fn(&SendContext::depends_on_model));
  }

  Task<> shape_again() {
    turn_.new_cuts = earlier_cuts_;
    for (const Change& change : shaped_->changes) std::erase(turn_.account.changes, change);
    co_await begin_view();
    shaped_->may_pick = false;
    for (std::size_t at = 0; at < contexts_.size() && !shaped_->answer; ++at) {
      const bool has_picked = at + 1 == contexts_.size();
      if (contexts_[at]->has_changed_view() || (!has_picked && contexts_[at]->depends_on_model())) {
        co_await run_hook_at(at);
      } else {
        contexts_[at]->move_to(shaped_);
      }
    }
    shaped_->may_pick = true;
  }

  void withhold_added_tools() {
    withhold_from_visitor(turn_, shaped_->view);
    const auto* settings = last_of<TurnSettings>(turn_.records());
    if (settings == nullptr || settings->with_bots_tools) return;
    std::erase_if(shaped_->view.tools, [settings](const auto& tool) {
      return std::ranges::count(settings->tools, tool->name, &ToolSpec::name) == 0;
    });
  }

  TurnState& turn_;
  const std::vector<Owned<Hook<BeforeSend>>>& hooks_;
  BeforeSend::Occasion occasion_;
  std::vector<Cut> earlier_cuts_;
  std::shared_ptr<Shaping> shaped_;
  /// Of the hooks that have run.
  std::vector<std::shared_ptr<SendContext>> contexts_;
};

}  // namespace

Task<Shaped> run_before_send(TurnState& turn, BeforeSend::Occasion occasion) {
  Shaper shaper(turn, occasion);
  Shaped shaped = co_await shaper.run();
  if (!shaped.answer && is_aside_in_group(turn.conversation->scope(), turn.prompt)) {
    const std::vector<Message> words = co_await borrow_words(
        *turn.bot.store, turn.conversation->scope(), expiry_cutoff(turn.bot), turn.bot.assembly.handoff.has_value());
    shaped.view.messages.insert(shaped.view.messages.begin(), words.begin(), words.end());
    if (!words.empty()) turn.note_change("confab", fmt::format("added {} of the group's messages", words.size()));
  }
  co_return shaped;
}

}  // namespace confab
