#include "bot/service/request_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "config/visitors.hpp"
#include "engine/api/engine.hpp"
#include "engine/window/aside.hpp"
#include "engine/window/document_forms.hpp"
#include "engine/window/turn_settings.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/explain/turn_report.hpp"
#include "log/files/texts.hpp"
#include "log/quotes/filling.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/operators_words.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"
#include "models/request/file_words.hpp"
#include "models/request/fill.hpp"

namespace confab {
namespace {

/// How far behind a request's oldest message its summary is looked for, and behind an open turn its last request.
constexpr Seq rebuilding_reach = 1000;

class RequestRebuilder {
 public:
  RequestRebuilder(const Door& bot, Scope conversation, std::vector<Record> turn)
      : bot_(bot),
        store_(bot.engine().store()),
        conversation_(std::move(conversation)),
        turn_(std::move(turn)),
        cutoff_(bot.config().expiry_cutoff(bot.environment().clock())),
        sources_(
            store_, conversation_.bot, [&bot](const std::string& id) { return bot.config().user(id).name; }, cutoff_) {}

  Task<RebuiltRequest> run() {
    const auto* end = last_of<TurnEnd>(turn_);
    const Parked* parked = parking_of(turn_);
    if (end != nullptr && !end->fill)
      throw Error(Errc::not_found, fmt::format("turn {} has no record of a request", turn_.front().turn));
    const Fingerprint sent = end != nullptr ? end->fill.value_or(Fill()).fingerprint : co_await request_before();
    const std::string model = parked != nullptr ? parked->model : sent.model;
    const Roster& models = bot_.engine().assembly().models;
    model_ = models.find(model);
    if (model_ == nullptr) model_ = &models.get(models.listed().front().name);

    // The request that led to the last reply is the last, unless one followed that gave none.
    const Message* reply = last_reply_of(turn_);
    const Seq before_reply = reply != nullptr ? reply->seq() - 1 : last_of<Message>(turn_)->seq();
    Request view = co_await read_view(sent, before_reply, end == nullptr);
    if (end != nullptr && reply != nullptr && end->status != Status::completed && !compare(view, sent).messages) {
      Request longer = co_await read_view(sent, last_of<Message>(turn_)->seq(), false);
      if (compare(longer, sent).messages) view = std::move(longer);
    }
    if (Request with_reader = view; !compare(view, sent).tools) {
      bot_.engine().assembly().tools.offer("read_file", with_reader);
      if (compare(with_reader, sent).tools) view = std::move(with_reader);
    }

    RebuiltRequest rebuilt{.model = model, .request = final_pass(view, target()).request};
    if (end != nullptr) rebuilt.agreement = compare(view, sent);
    const std::string reader = bot_.engine().assembly().tools.name_in(view, "read_file");
    for (Message& message : rebuilt.request.messages) {
      if (has_attachments(message)) message = co_await with_documents(message, reader);
    }
    co_return rebuilt;
  }

 private:
  /// An open turn has recorded nothing yet, and starts where the one before it did, but for its own cuts.
  Task<Fingerprint> request_before() {
    const Seq start = turn_.front().seq;
    StandingReader reader(store_, conversation_, start > rebuilding_reach ? start - rebuilding_reach : 1, start);
    while (const std::optional<Record> record = co_await reader.next()) {
      if (const auto* end = record->as<TurnEnd>(); end != nullptr && end->fill) co_return end->fill->fingerprint;
    }
    co_return Fingerprint{.first = start > rebuilding_reach ? start - rebuilding_reach : 1};
  }

  /// The records that stood at record `last`, oldest first, from the request's oldest message on; and its summary.
  Task<std::vector<Record>> read_standing(const Fingerprint& sent, Seq last, bool is_open, std::string& summary) {
    const Seq first = std::min(sent.first, turn_.front().seq);
    const Forgettings* forgettings = co_await sources_.forgettings(conversation_.owner);
    bool seeks_summary = sent.summary != 0 || is_open;
    Seq summarized = 0;
    std::vector<Record> records;
    StandingReader reader(store_, conversation_, first > rebuilding_reach ? first - rebuilding_reach : 1, last);
    while (std::optional<Record> record = co_await reader.next()) {
      const auto* found = record->as<Summary>();
      if (found != nullptr && seeks_summary && (is_open || found->through < first)) {
        seeks_summary = false;
        summarized = found->through;
        if (!forgettings->void_summary(*record)) summary = found->text;
      }
      if (record->seq >= first && record->seq > summarized) {
        records.push_back(std::move(*record));
      } else if (!seeks_summary) {
        break;
      }
    }
    std::ranges::reverse(records);
    co_return records;
  }

  Task<Request> read_view(const Fingerprint& sent, Seq last, bool is_open) {
    Request view = fixed_part(last);
    const std::vector<Record> records = co_await read_standing(sent, last, is_open, view.summary);
    checkpoint_ = {};
    for (const Record& record : records) checkpoint_.apply(record);
    // What the model objected to is stored only with its reply.
    for (const Record& record : turn_) {
      if (record.seq > last && (record.as<Cut>() != nullptr || record.as<Omission>() != nullptr))
        checkpoint_.apply(record);
    }

    const Forgettings* forgettings = co_await sources_.forgettings(conversation_.owner);
    const bool can_hand_off = bot_.engine().assembly().handoff || std::ranges::any_of(records, [](const Record& one) {
                                return one.as<Message>() != nullptr && one.as<Message>()->fields().by_operator;
                              });
    for (auto start = records.begin(); start != records.end();) {
      const auto next = std::find_if(start, records.end(), [&](const Record& one) { return one.turn != start->turn; });
      const bool is_over = start->turn != turn_.front().turn;
      std::vector<Message> messages = view_of({start, next}, is_over);
      start = next;
      if (messages.empty()) continue;
      mark_imitations(messages, can_hand_off);
      leave_out_forgotten(*forgettings, messages, {.is_closed = is_over});
      co_await fill_turn(sources_, conversation_, messages, References::fill);
      view.messages.insert(view.messages.end(), messages.begin(), messages.end());
    }
    drop_before(view.messages, sent.first);
    co_await lend_side_turns(store_, conversation_, view.messages, cutoff_.value_or(Time()));
    for (Message& message : view.messages) {
      if (message.seq() < checkpoint_.cut_under(image_limit) && has_images(message)) message = without_images(message);
    }
    give_forms(view.messages, *model_, checkpoint_);
    const auto has_files = [](const Message& message) { return has_images(message) || has_attachments(message); };
    if (std::ranges::any_of(view.messages, has_files)) bot_.engine().assembly().tools.offer_wanted(view);
    std::erase_if(view.tools,
                  [this](const auto& tool) { return !may_use_tool(bot_.config(), conversation_.owner, tool->name); });
    co_return view;
  }

  /// What the bot's file and the turn's caller give.
  [[nodiscard]] Request fixed_part(Seq last) const {
    Request view{.system = bot_.config().system, .tools = bot_.engine().assembly().tools.specs()};
    view.output = bot_.config().output;
    const auto past = std::ranges::upper_bound(turn_, last, {}, &Record::seq);
    if (const auto* settings = last_of<TurnSettings>({turn_.begin(), past})) {
      apply_settings(*settings, view);
      if (settings->output) view.output = settings->output;
    }
    return view;
  }

  /// It has room for everything, since the cuts that were made are known.
  [[nodiscard]] Target target() const {
    Target target{model_->model, model_->provider->rules(), whole_prompt_of(turn_),
                  std::numeric_limits<std::int32_t>::max(), scale_for(checkpoint_, *model_)};
    for (const Omission& omission : checkpoint_.omissions) {
      if (omission.model == model_->model.name) target.omissions.push_back(omission);
    }
    return target;
  }

  [[nodiscard]] RebuiltRequest::Agreement compare(const Request& view, const Fingerprint& sent) const {
    const Fingerprint made = fill_of(final_pass(view, target()), target(), std::nullopt).fingerprint;
    return {made.system == sent.system, made.tools == sent.tools, made.summary == sent.summary,
            made.count == sent.count && made.messages == sent.messages};
  }

  Task<Message> with_documents(Message message, std::string reader) {
    std::vector<Part> parts = message.parts();
    for (Part& part : parts) {
      const auto* file = part.as<Attachment>();
      if (file == nullptr || file->form == FileForm::file) continue;
      std::string words = words_for_name(*file, reader);
      if (file->form == FileForm::text) {
        std::string text;
        try {
          text = co_await read_whole_text(store_, text_scope(conversation_, *file));
        } catch (const Error& error) {
          if (error.code() != Errc::not_found && error.code() != Errc::store_unreadable) throw;
        }
        words = text.empty() ? words_for_missing(*file) : framed_text(*file, text);
      }
      part = Text{std::move(words)};
    }
    co_return message.with_parts(std::move(parts));
  }

  const Door& bot_;
  Store& store_;
  Scope conversation_;
  std::vector<Record> turn_;
  std::optional<Time> cutoff_;
  Sources sources_;
  const ReadyModel* model_ = nullptr;
  /// Of the records that the request reaches.
  Checkpoint checkpoint_;
};

}  // namespace

Task<RebuiltRequest> rebuild_request(Door bot, Scope conversation, std::uint64_t turn) {
  // It refuses whoever may not see this, and says why a turn is missing.
  co_await bot.explain(conversation, turn);
  Store& store = bot.engine().store();
  const Seq before = co_await last_record_before_turn(store, conversation, turn);
  const std::vector<StoredRecord> start = co_await store.read(conversation, {.from = before + 1, .limit = 1});
  std::vector<Record> records;
  if (!start.empty()) records = co_await read_turn(store, conversation, start.front().seq);
  if (prompt_of(records) == nullptr || records.front().turn != turn)
    throw Error(Errc::not_found, fmt::format("turn {} has no record of a request", turn));
  RequestRebuilder rebuilder(bot, std::move(conversation), std::move(records));
  RebuiltRequest rebuilt = co_await rebuilder.run();
  rebuilt.request.system = bot.environment().redact_content(std::move(rebuilt.request.system));
  co_return rebuilt;
}

}  // namespace confab
