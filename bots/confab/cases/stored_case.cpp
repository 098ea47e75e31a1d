#include "cases/stored_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/json_document.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "cases/recording.hpp"
#include "cases/take.hpp"

namespace confab::cases {
namespace {

constexpr std::size_t most_stored_turns = 2000;

/// A message, or else a record of another kind, as docs/formats/records.md has it.
struct Logged {
  std::optional<Message> message;
  Json record;

  [[nodiscard]] bool is(std::string_view kind) const { return !message && record.value("kind", "") == kind; }
};

struct LoggedTurn {
  std::uint64_t number = 0;
  Time time;
  /// The conversation's `/model` when it began.
  std::string chosen_model;
  std::vector<Logged> records;
};

/// As data if that is sent as the same text.
Json data_or_text(const std::string& text) {
  const Json data = json_or_null(text);
  return data.is_structured() && dump_json(data) == text ? data : Json(text);
}

Json call_entry(const ToolCall& call) {
  Json entry{{"name", call.name}};
  if (const Json arguments = json_or_null(call.arguments); arguments.is_object() && !arguments.empty())
    entry["arguments"] = arguments;
  return entry;
}

bool has_prompt(const Logged& logged) {
  const std::optional<Message>& message = logged.message;
  return message && message->role() == Role::user &&
         (!is_blank(message->text()) || message->has<Attachment>() || message->has<Image>());
}

/// Empty for a turn that a case can hold.
std::string why_left_out(const LoggedTurn& turn) {
  const auto has = [&turn](std::string_view kind) {
    return std::ranges::any_of(turn.records, [kind](const Logged& logged) { return logged.is(kind); });
  };
  // The turn in which the model hands off is the bot's own.
  if (has("handoff") && !has("tool_start")) return "it is part of a hand-off";
  if (std::ranges::none_of(turn.records, has_prompt)) return "no user said anything in it";
  std::string why = "it is still running";
  for (const auto& [message, record] : turn.records) {
    const std::string kind = message ? "" : record.value("kind", "");
    if (kind == "settings" && !record.value("tools", Json::array()).empty()) return "its caller brought its own tools";
    if (kind == "parked") why.clear();
    if (kind == "resumed") why = "it is still running";
    if (kind == "turn_end") why = record.value("status", "") == "completed" ? "" : "it did not complete";
  }
  return why;
}

class CaseMaker {
 public:
  CaseMaker(const History& history, Scope conversation, std::string files_folder)
      : history_(history), conversation_(std::move(conversation)), files_folder_(std::move(files_folder)) {}

  Task<> add(const LoggedTurn& turn) {
    if (steps_.empty()) start_ = last_time_ = turn.time;
    if (std::exchange(is_paused_, false)) steps_.push_back({{"say", "/bot"}});
    if (std::exchange(chosen_model_, turn.chosen_model) != turn.chosen_model)
      steps_.push_back({{"say", "/model " + (chosen_model_.empty() ? "auto" : chosen_model_)}});
    opening_ = steps_.size();
    steps_.push_back({{"say", ""}});
    if (const auto hours = std::chrono::floor<std::chrono::hours>(turn.time - last_time_); hours.count() > 0) {
      steps_.back()["after"] = fmt::format("{}h", hours.count());
      last_time_ += hours;
    }
    calls_.clear();
    replies_.clear();
    for (auto logged = turn.records.begin(); logged != turn.records.end(); ++logged) {
      const Json& record = logged->record;
      if (const std::optional<Message>& message = logged->message) co_await add_message(*message);
      if (logged->is("tool_start")) started_.insert(record.value("id", ""));
      if (logged->is("settings"))
        made_.left_out.push_back(fmt::format("the settings that turn {}'s caller gave", turn.number));
      if (logged->is("step") || logged->is("turn_end")) take_usage(record);
      if (logged->is("handoff")) is_paused_ = record.value("state", "") != "ended";
      if (logged->is("parked")) park(record);
      if (logged->is("resumed")) resume({logged + 1, turn.records.end()});
      if (logged->is("turn_end")) expect_model(record.value("model", ""));
    }
  }

  StoredCase finish() && {
    if (conversation_.owner != Address().owner) made_.content["user"] = conversation_.owner;
    made_.content["time"] = format_time(std::chrono::floor<std::chrono::minutes>(start_)).substr(0, 19) + 'Z';
    for (Json& step : steps_) {
      if (step["say"].get_ref<std::string&>().empty()) step.erase("say");
      if (!step.contains("expect")) continue;
      // It reads best last.
      Json expect = std::move(step["expect"]);
      step.erase("expect");
      step["expect"] = std::move(expect);
    }
    made_.content["turns"] = std::move(steps_);
    return std::move(made_);
  }

 private:
  Task<> add_message(const Message& message) {
    if (message.role() == Role::user) co_return co_await add_prompt(message);
    Json& step = steps_.back();
    if (message.role() == Role::assistant) {
      replies_.push_back(
          &made_.replies[static_cast<int>(steps_.size())].emplace_back(portable_reply({.parts = message.parts()}, "")));
      if (!message.has<ToolCall>()) step["expect"]["text"] = trimmed(message.text());
    }
    for (const Part& part : message.parts()) {
      if (const auto* call = part.as<ToolCall>()) {
        calls_[call->id] = *call;
        started_.erase(call->id);
        approvals_.erase(call->id);
        step["expect"]["calls"].push_back(call_entry(*call));
      }
      const auto* result = part.as<ToolResult>();
      if (result == nullptr || !started_.contains(result->call_id) || !calls_.contains(result->call_id)) continue;
      Json entry = call_entry(calls_.at(result->call_id));
      entry[result->is_error ? "error" : "result"] = result->is_error ? Json(result->text) : data_or_text(result->text);
      const auto approval = approvals_.find(result->call_id);
      (approval != approvals_.end() ? steps_[approval->second] : step)["tools"].push_back(std::move(entry));
    }
  }

  /// Messages that joined the turn become a part of its first.
  Task<> add_prompt(const Message& message) {
    const MessageFields& fields = message.fields();
    Json& step = steps_[opening_];
    std::string said = step["say"];
    for (const Part& part : message.parts()) {
      if (const auto* text = part.as<Text>(); text != nullptr && !text->transcribed)
        said += (said.empty() ? (text->text.starts_with('/') ? "/" : "") : "\n\n") + text->text;
      if (const auto* file = part.as<Attachment>()) co_await add_file(step, file->name, file->digest, {});
      if (const auto* image = part.as<Image>()) co_await add_file(step, image->name, image->digest, image->data);
    }
    step["say"] = std::move(said);
    if (!fields.author.empty() && fields.author != conversation_.owner) step["author"] = fields.author;
    if (const Json metadata = json_or_null(fields.metadata); metadata.is_object() && !metadata.empty())
      step["metadata"] = metadata;
  }

  /// Each gets a folder of its own, since its name is a part of the request and need not be unique.
  Task<> add_file(Json& step, std::string name, std::string stored_as, std::string data) {
    std::string bytes = decode_base64(data).value_or("");
    const auto read = [&]() -> Task<> { bytes = co_await history_.read_file(conversation_, stored_as); };
    if (bytes.empty() && (stored_as.empty() || co_await attempt(read()))) {
      made_.left_out.emplace_back("a file whose bytes are not stored");
      co_return;
    }
    std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == '\\'; }, '_');
    if (is_blank(name) || name.starts_with('.')) name.insert(0, "file");
    const std::string path = fmt::format("{}/{}/{}", files_folder_, digest(bytes, 12), trimmed(shorten(name, 200)));
    made_.files[path] = std::move(bytes);
    step["files"].push_back(path);
  }

  /// A turn's account lists its own calls in the order of its replies.
  void take_usage(const Json& record) {
    std::size_t at = 0;
    for (const Json& call : record.value("calls", Json::array())) {
      if (call.contains("by") || call.value("failed", false) || at == replies_.size()) continue;
      const auto count = [&call](const char* key) { return call.value(key, std::int64_t{0}); };
      replies_[at++]->usage = {count("input_tokens"), count("cached_input_tokens"), count("output_tokens"),
                               count("reasoning_tokens"), count("cache_write_tokens")};
    }
  }

  void expect_model(const std::string& model) {
    if (std::ranges::count(model_names_in(history_.config()), model) > 0) steps_.back()["expect"]["model"] = model;
  }

  void park(const Json& record) {
    steps_.back()["expect"]["status"] = "awaiting_approval";
    awaited_ = record.value("calls", Json::array());
  }

  /// `later` are the records that follow, which show what was decided.
  void resume(std::span<const Logged> later) {
    later = {later.begin(), std::ranges::find_if(later, [](const Logged& logged) {
               return logged.is("parked") || (logged.message && logged.message->role() == Role::assistant);
             })};
    for (const Json& call : awaited_) {
      const std::string id = call.value("id", "");
      const auto starts_it = [&id](const Logged& one) {
        return one.is("tool_start") && one.record.value("id", "") == id;
      };
      const auto answers_it = [&id](const Logged& one) {
        const auto* result =
            one.message && !one.message->parts().empty() ? one.message->parts()[0].as<ToolResult>() : nullptr;
        return result != nullptr && result->call_id == id;
      };
      if (std::ranges::none_of(later, answers_it)) continue;
      approvals_[id] = steps_.size();
      Json& step = steps_.emplace_back(Json{{"say", std::ranges::any_of(later, starts_it) ? "/approve" : "/deny"}});
      const std::vector<User>& users = history_.config().users;
      if (const auto admin = std::ranges::find_if(users, &User::admin);
          call.value("approve", "") == "admin" && admin != users.end())
        step["author"] = admin->name;
      if (awaited_.size() > 1) step["say"] = fmt::format("{} {}", step["say"].get<std::string>(), calls_[id].name);
    }
  }

  const History& history_;
  Scope conversation_;
  std::string files_folder_;
  StoredCase made_;
  std::vector<Json> steps_;
  Time start_;
  Time last_time_;
  std::string chosen_model_;
  /// A case has no operator to hand back, so its user must.
  bool is_paused_ = false;

  /// Of the current turn.
  std::size_t opening_ = 0;
  std::map<std::string, ToolCall> calls_;
  std::set<std::string> started_;
  std::vector<Reply*> replies_;
  Json awaited_;
  /// The step that settles each call that had to wait.
  std::map<std::string, std::size_t> approvals_;
};

}  // namespace

Task<StoredCase> read_stored_case(const History& history, Scope conversation, std::optional<std::uint64_t> most,
                                  std::string files_folder) {
  const std::optional<Time> cutoff = history.config().expiry_cutoff(history.environment().clock());
  std::deque<LoggedTurn> turns;
  std::string chosen_model;
  co_await history.read_log(conversation, [&](const LogEntry& entry) -> Task<> {
    Logged logged;
    if (entry.message != nullptr) {
      logged.message = *entry.message;
    } else {
      logged.record = parse_json(entry.json);
    }
    if (logged.is("model_choice")) chosen_model = logged.record.value("model", "");
    if (entry.is_retracted) co_return;
    if (logged.is("turn_start") && (!cutoff || entry.time >= *cutoff))
      turns.push_back({entry.turn, entry.time, chosen_model});
    if (!turns.empty() && turns.back().number == entry.turn) turns.back().records.push_back(std::move(logged));
    if (most && turns.size() > *most) turns.pop_front();
    if (turns.size() > most_stored_turns) {
      throw Error(Errc::too_large,
                  fmt::format("the conversation has over {} turns; take its end with --last N", most_stored_turns));
    }
  });

  CaseMaker maker(history, std::move(conversation), std::move(files_folder));
  std::vector<std::string> left_out;
  for (const LoggedTurn& turn : turns) {
    if (const std::string why = why_left_out(turn); !why.empty()) {
      left_out.push_back(fmt::format("turn {}, since {}", turn.number, why));
    } else {
      co_await maker.add(turn);
    }
  }
  if (left_out.size() == turns.size())
    throw Error(Errc::not_found, "the conversation has no completed turn to make a case of; pick another with -c");
  StoredCase made = std::move(maker).finish();
  made.left_out.insert(made.left_out.begin(), left_out.begin(), left_out.end());
  co_return made;
}

}  // namespace confab::cases
