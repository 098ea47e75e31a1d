#include "bot/channels/errand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"

namespace confab::channels {
namespace {

constexpr std::array<std::string_view, 5> stage_names{"waiting", "commanding", "asking", "proceeding", "sending"};
constexpr std::array<std::string_view, 3> kind_names{"message", "edit", "press"};
constexpr std::array<std::string_view, 3> form_names{"plain", "markdown", "code"};

template <class Enum, std::size_t size>
Enum named(const std::array<std::string_view, size>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw Error(Errc::store_unreadable, fmt::format("a queued message has the unknown `{}`; upgrade confab", name));
  return static_cast<Enum>(found - names.begin());
}

/// It has bytes only if a command has made it.
Json encode_file(const Attachment& file) {
  return {{"name", file.name},
          {"media_type", file.media_type},
          {"digest", file.digest},
          {"size", file.size},
          {"pages", file.pages},
          {"text_tokens", file.text_tokens},
          {"fault", file.fault},
          {"end_user", file.end_user},
          {"data", file.bytes ? Json(base64(*file.bytes)) : Json()}};
}

Attachment decode_file(const Json& stored) {
  Attachment file{.name = stored.at("name"),
                  .media_type = stored.at("media_type"),
                  .digest = stored.at("digest"),
                  .size = stored.at("size"),
                  .pages = stored.at("pages"),
                  .text_tokens = stored.at("text_tokens"),
                  .fault = stored.at("fault"),
                  .end_user = stored.at("end_user")};
  if (const Json& data = stored.at("data"); data.is_string())
    file.bytes = std::make_shared<const std::string>(decode_base64(data.get_ref<const std::string&>()).value_or(""));
  return file;
}

}  // namespace

bool is_command_line(std::string_view text) {
  const std::string_view line = trimmed(text);
  return line.starts_with('/') && is_plain_name(line.substr(0, line.find_first_of(" \t\r\n")).substr(1), 64);
}

std::optional<std::string> command_line_of(const Errand& errand) {
  if (errand.stage != Errand::Stage::waiting || errand.kind == Errand::Kind::edit || errand.is_post ||
      has_files(errand))
    return std::nullopt;
  const std::string_view line = trimmed(errand.parts.at(0).as<Text>()->text);
  return is_command_line(line) ? std::optional<std::string>(line) : std::nullopt;
}

Json encode_parts(const std::vector<Part>& parts) {
  Json stored = Json::array();
  for (const Part& part : parts) {
    if (const auto* text = part.as<Text>())
      stored.push_back({{"text", text->text}, {"transcribed", text->transcribed}});
    if (const auto* file = part.as<Attachment>()) stored.push_back(encode_file(*file));
    if (const auto* image = part.as<Image>()) {
      stored.push_back({{"media_type", image->media_type},
                        {"data", image->data},
                        {"url", image->url},
                        {"digest", image->digest},
                        {"size", image->size}});
    }
  }
  return stored;
}

std::vector<Part> decode_parts(const Json& stored) {
  std::vector<Part> parts;
  for (const Json& part : stored) {
    if (part.contains("text")) {
      parts.emplace_back(Text{.text = part.at("text"), .transcribed = part.value("transcribed", false)});
    } else if (part.contains("name")) {
      parts.emplace_back(decode_file(part));
    } else {
      parts.emplace_back(Image{part.at("media_type"), part.at("data"), part.at("url"), part.value("digest", ""),
                               part.value("size", std::uint64_t{0})});
    }
  }
  return parts;
}

Errand Errand::decode(std::string_view stored) {
  const Json fields = parse_json(stored);
  Errand errand{.id = fields.at("id"),
                .key = fields.at("key"),
                .chat = {fields.at("chat"), fields.at("room"), fields.at("topic")},
                .reply_to = fields.at("reply_to"),
                .author = fields.at("erase_with"),
                .author_name = fields.at("name"),
                .is_post = fields.at("post"),
                .parts = decode_parts(fields.at("parts")),
                .images = fields.at("images"),
                .fallback = fields.at("fallback"),
                .kind = named<Kind>(kind_names, fields.value("kind", "message")),
                .message_id = fields.value("message", ""),
                .may_continue = fields.value("may_continue", false),
                .stage = named<Stage>(stage_names, fields.at("stage")),
                .conversation = fields.at("conversation"),
                .after = fields.at("after"),
                .is_ahead = fields.value("ahead", false),
                .before = decode_parts(fields.value("before", Json::array())),
                .undoes = fields.value("undoes", std::uint64_t{0}),
                .stops = fields.value("stops", std::vector<std::string>()),
                .drafts = fields.value("drafts", std::vector<std::string>()),
                .sent = fields.at("sent")};
  for (const Json& passage : fields.at("reply"))
    errand.reply.push_back({named<Passage::Form>(form_names, passage.at("form")), passage.at("text")});
  for (const Json& file : fields.value("files", Json::array()))
    errand.files.push_back({file.at("id"), file.at("name"), file.at("media_type"), file.at("size")});
  for (const Json& file : fields.value("reply_files", Json::array())) errand.reply_files.push_back(decode_file(file));
  for (const Json& button : fields.value("buttons", Json::array()))
    errand.buttons.push_back({button.at("label"), button.at("value")});
  errand.seen = decode_showings(fields.value("seen", Json()));
  for (Showing& showing : decode_showings(fields.value("shows", Json()))) errand.shows = std::move(showing);
  return errand;
}

std::string Errand::encode() const {
  Json passages = Json::array();
  for (const Passage& passage : reply)
    passages.push_back({{"form", form_names.at(static_cast<std::size_t>(passage.form))}, {"text", passage.text}});
  Json incoming = Json::array();
  for (const RemoteFile& file : files)
    incoming.push_back({{"id", file.id}, {"name", file.name}, {"media_type", file.media_type}, {"size", file.size}});
  Json outgoing = Json::array();
  for (const Attachment& file : reply_files) outgoing.push_back(encode_file(file));
  Json row = Json::array();
  for (const Button& button : buttons) row.push_back({{"label", button.label}, {"value", button.value}});
  return dump_json({{"id", id},
                    {"key", key},
                    {"chat", chat.id},
                    {"room", chat.room},
                    {"topic", chat.topic},
                    {"reply_to", reply_to},
                    {"erase_with", author},
                    {"name", author_name},
                    {"post", is_post},
                    {"parts", encode_parts(parts)},
                    {"images", images},
                    {"files", std::move(incoming)},
                    {"fallback", fallback},
                    {"kind", kind_names.at(static_cast<std::size_t>(kind))},
                    {"message", message_id},
                    {"may_continue", may_continue},
                    {"stage", stage_names.at(static_cast<std::size_t>(stage))},
                    {"conversation", conversation},
                    {"after", after},
                    {"ahead", is_ahead},
                    {"before", encode_parts(before)},
                    {"undoes", undoes},
                    {"stops", stops},
                    {"drafts", drafts},
                    {"reply", std::move(passages)},
                    {"buttons", std::move(row)},
                    {"reply_files", std::move(outgoing)},
                    {"sent", sent},
                    {"seen", encode_showings(seen)},
                    {"shows", shows ? encode_showings({*shows}) : Json::array()}});
}

Outgoing Errand::message(std::size_t piece, StyledText content) const {
  return {.key = fmt::format("{}-{:x}", key, piece),
          .chat = chat,
          .reply_to = reply_to,
          .piece = piece,
          .content = std::move(content)};
}

void Errand::say(std::string text, Passage::Form form) {
  if (!is_blank(text)) reply.push_back({form, valid_utf8(std::move(text))});
}

}  // namespace confab::channels
