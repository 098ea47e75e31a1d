#include "log/transcript/checkpoint.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/strings.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

/// Entries made under settings that are long gone must not pile up. Losing a live one costs a new cut or retry.
constexpr std::size_t max_entries = 32;

template <class Entry>
void add_bounded(std::vector<Entry>& entries, const Entry& entry) {
  entries.push_back(entry);
  if (entries.size() > max_entries) entries.erase(entries.begin());
}

void apply_retraction(Checkpoint& checkpoint, Seq from) {
  // A cut within the retracted turns would hide all that still stands.
  std::erase_if(checkpoint.cuts, [from](const Cut& cut) { return cut.first >= from; });
  std::erase_if(checkpoint.omissions, [from](const Omission& omission) { return omission.from >= from; });
  if (checkpoint.summary != 0 && (checkpoint.retracted_from == 0 || from < checkpoint.retracted_from)) {
    checkpoint.retracted_from = from;
  }
}

void apply_call(Checkpoint& checkpoint, const Call& call) {
  checkpoint.usage[call.model] += call.usage;
  if (!call.is_long) return;
  Call& sum = checkpoint.long_calls[call.model];
  sum.model = call.model;
  sum.usage += call.usage;
  sum.cost = sum.cost.value_or(0) + call.cost.value_or(0);
}

bool quotes_something(const Record& record) {
  if (const auto* note = record.as<Note>()) return !note->quotes.empty();
  const auto* message = record.as<Message>();
  return message != nullptr && std::ranges::any_of(message->parts(), [](const Part& part) {
           return part.as<ToolResult>() != nullptr && !part.as<ToolResult>()->quotes.empty();
         });
}

bool brings_document(const Record& record) {
  const auto* message = record.as<Message>();
  return message != nullptr && std::ranges::any_of(message->parts(), [](const Part& part) {
           return part.as<Attachment>() != nullptr && part.as<Attachment>()->text_tokens > 0;
         });
}

void apply_turn_end(Checkpoint& checkpoint, const TurnEnd& end, Seq seq) {
  if (end.measure) checkpoint.measures[end.model] = *end.measure;
  for (const Call& call : end.calls) apply_call(checkpoint, call);
  if (end.status == Status::completed) {
    if (end.fill) checkpoint.last_request = end.fill->fingerprint;
    checkpoint.accepted_through = seq;
    checkpoint.refused = false;
  } else if (end.error && end.error->code() == Errc::request_refused) {
    checkpoint.refused = true;
  }
}

/// The first release kept only the name, and nothing if there was none.
std::optional<std::string> end_user_of_response(const Annex& response) {
  if (response.data.find(R"(user":)") == std::string::npos) return std::nullopt;
  const Json data = parse_json(response.data);
  if (data.contains("end_user")) return data["end_user"].get<std::string>();
  return data.contains("user") ? std::optional(end_user_named(data["user"].get<std::string>())) : std::nullopt;
}

bool apply_end_user(std::optional<std::string>& known, const std::string& named) {
  if (known && (named.empty() || named == *known)) return false;
  known = known ? several_end_users : named;
  return true;
}

bool apply_handoff(std::optional<HandoffMark>& pause, HandoffMark mark) {
  if (!is_paused(mark.state)) return std::exchange(pause, std::nullopt).has_value();
  if (pause && mark.by.empty()) mark.by = pause->by;
  if (pause && mark.reason.empty()) mark.reason = pause->reason;
  return std::exchange(pause, mark) != mark;
}

}  // namespace

std::string end_user_named(std::string_view name) { return name.empty() ? std::string() : digest(name, 24); }

bool Checkpoint::apply(const Record& record) {
  if (const auto* cut = record.as<Cut>()) {
    std::erase_if(cuts, [cut](const Cut& old) { return old.limit == cut->limit; });
    add_bounded(cuts, *cut);
  } else if (const auto* omission = record.as<Omission>()) {
    add_bounded(omissions, *omission);
  } else if (record.as<Summary>() != nullptr) {
    summary = record.seq;
    retracted_from = 0;
  } else if (const auto* retraction = record.as<Retraction>()) {
    apply_retraction(*this, retraction->from);
  } else if (const auto* choice = record.as<ModelChoice>()) {
    chosen_model = choice->model;
  } else if (const auto* mark = record.as<HandoffMark>()) {
    return apply_handoff(pause, *mark);
  } else if (const auto* side = record.as<SideCall>()) {
    apply_call(*this, side->call);
  } else if (const auto* end = record.as<TurnEnd>()) {
    apply_turn_end(*this, *end, record.seq);
  } else if (const auto* settings = record.as<TurnSettings>()) {
    return !settings->end_user.empty() && apply_end_user(end_user, end_user_named(settings->end_user));
  } else if (const auto* annex = record.as<Annex>(); annex != nullptr && annex->name == response_annex) {
    const std::optional<std::string> named = end_user_of_response(*annex);
    return named && apply_end_user(end_user, *named);
  } else if (!has_documents && brings_document(record)) {
    has_documents = true;
    has_quotes = has_quotes || quotes_something(record);
  } else if (!has_quotes && quotes_something(record)) {
    has_quotes = true;
  } else {
    return false;
  }
  return true;
}

Seq Checkpoint::cut_under(std::string_view limit) const {
  const auto found = std::ranges::find(cuts, limit, &Cut::limit);
  return found == cuts.end() ? 0 : found->first;
}

std::string Checkpoint::encode() const {
  JsonWriter out(256);
  const auto write_list = [&out](std::string_view name, const auto& entries) {
    if (entries.empty()) return;
    out.key(name).begin_array();
    for (const auto& entry : entries) write_fields(out.begin_object(), entry).end_object();
    out.end_array();
  };
  const auto write_map = [&out](std::string_view name, const auto& entries) {
    out.key(name).begin_object();
    for (const auto& [model, entry] : entries) write_fields(out.key(model).begin_object(), entry).end_object();
    out.end_object();
  };
  out.begin_object();
  write_list("cuts", cuts);
  write_list("omissions", omissions);
  out.field_if_set("summary", summary).field_if_set("retracted_from", retracted_from);
  out.field_if_set("chosen_model", chosen_model);
  write_map("measures", measures);
  write_map("usage", usage);
  if (!long_calls.empty()) write_map("long_calls", long_calls);
  if (last_request) write_fields(out.key("last_request").begin_object(), *last_request).end_object();
  out.field_if_set("accepted_through", accepted_through).field_if_set("refused", refused);
  out.field_if_set("has_quotes", has_quotes).field_if_set("has_documents", has_documents);
  if (end_user) out.field("end_user", *end_user);
  if (pause) write_fields(out.key("pause").begin_object(), *pause).end_object();
  return out.end_object().take();
}

Checkpoint Checkpoint::decode(std::string_view json) try {
  Json fields = parse_json(json);
  Checkpoint checkpoint;
  for (const Json& cut : fields["cuts"]) checkpoint.cuts.push_back(read_cut(cut));
  for (const Json& omission : fields["omissions"]) checkpoint.omissions.push_back(read_omission(omission));
  for (const auto& measure : fields["measures"].items())
    checkpoint.measures[measure.key()] = read_measure(measure.value());
  for (const auto& used : fields["usage"].items()) checkpoint.usage[used.key()] = read_usage(used.value());
  for (const auto& sum : fields["long_calls"].items()) checkpoint.long_calls[sum.key()] = read_call(sum.value());
  if (fields.contains("last_request")) checkpoint.last_request = read_fingerprint(fields["last_request"]);
  checkpoint.summary = fields.value("summary", Seq{0});
  checkpoint.retracted_from = fields.value("retracted_from", Seq{0});
  checkpoint.chosen_model = fields.value("chosen_model", "");
  checkpoint.accepted_through = fields.value("accepted_through", Seq{0});
  checkpoint.refused = fields.value("refused", false);
  checkpoint.has_quotes = fields.value("has_quotes", false);
  checkpoint.has_documents = fields.value("has_documents", false);
  if (fields.contains("end_user")) checkpoint.end_user = fields["end_user"];
  if (fields.contains("pause")) checkpoint.pause = read_handoff(fields["pause"]);
  return checkpoint;
} catch (const std::bad_alloc&) {
  throw;
} catch (const std::exception&) {
  throw Error(Errc::store_unreadable,
              "a conversation's checkpoint is damaged; restore the store from a backup, or delete the conversation");
}

Task<std::optional<Record>> read_summary(Store& store, const Scope& conversation, const Checkpoint& checkpoint) {
  for (Seq seq = checkpoint.summary; seq != 0;) {
    const std::vector<StoredRecord> found = co_await store.read(conversation, {.from = seq, .to = seq, .limit = 1});
    if (found.empty()) break;
    Record record = decode_record(found.front());
    const auto* summary = record.as<Summary>();
    if (summary == nullptr) break;
    if (checkpoint.retracted_from == 0 || summary->through < checkpoint.retracted_from) co_return record;
    seq = summary->replaces < seq ? summary->replaces : 0;
  }
  co_return std::nullopt;
}

}  // namespace confab
