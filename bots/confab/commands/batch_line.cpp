#include "commands/batch_line.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/given_files.hpp"
#include "base/limits.hpp"
#include "base/strings.hpp"
#include "models/schema/schema.hpp"
#include "program/faults.hpp"

namespace confab::cli {
namespace {

constexpr std::string_view example = R"({"conversation": "c1", "text": "Hello"})";

/// Reads every field that it can, so that even a bad line's outcome says whose it is.
class FieldReader {
 public:
  explicit FieldReader(Json& object) : object_(object) {}

  void refuse_unknown_keys() {
    static const std::vector<std::string> keys{"conversation", "text",  "id",     "user",
                                               "metadata",     "files", "schema", "steer"};
    for (const auto& [key, value] : object_.get_ref<Json::object_t&>()) {
      if (std::ranges::find(keys, key) != keys.end()) continue;
      const std::string_view shown = shorten(key, 80);
      return refuse(fmt::format("unknown key `{}`; {}", shown, advise(shown, keys)));
    }
  }

  void require(const char* key) {
    if (find(key) == nullptr) refuse(fmt::format("`{}` is missing; a message looks like {}", key, example));
  }

  std::optional<std::string> id(const char* key) {
    const Json* value = find(key);
    if (value == nullptr) return std::nullopt;
    if (value->is_number_integer()) return value->dump();
    if (!value->is_string()) {
      refuse_type(key, "a string or an integer", *value);
    } else if (const auto problem = fault_in_id(value->get_ref<const std::string&>())) {
      refuse(fmt::format("`{}` {}", key, *problem));
    } else {
      return value->get<std::string>();
    }
    return std::nullopt;
  }

  std::string text(bool may_be_empty) {
    Json* value = find("text");
    if (value == nullptr) return {};
    if (!value->is_string()) {
      refuse_type("text", "a string", *value);
      return {};
    }
    auto& text = value->get_ref<std::string&>();
    if (is_blank(text) && !may_be_empty) refuse("`text` is empty; give a message");
    return std::move(text);
  }

  std::vector<Part> files() {
    const Json* value = find("files");
    if (value == nullptr) return {};
    if (!value->is_array()) {
      refuse_type("files", "an array", *value);
      return {};
    }
    std::vector<Part> parts;
    for (const Json& entry : *value) {
      const auto has_text = [&entry](const char* key) { return entry.contains(key) && entry[key].is_string(); };
      if (entry.is_string()) {
        parts.emplace_back(Attachment{.name = entry.get<std::string>()});
      } else if (entry.size() == 2 && has_text("name") && has_text("data")) {
        parts.emplace_back(decode_file(entry["name"].get<std::string>(), entry["data"].get_ref<const std::string&>()));
        if (is_unread_file(parts.back())) refuse(fmt::format("the `data` of file {} is not base64", parts.size()));
      } else {
        refuse(R"(each of `files` must be a path, or {"name": NAME, "data": BASE64})");
      }
    }
    return parts;
  }

  std::string metadata() {
    const Json* value = find("metadata");
    if (value == nullptr) return {};
    if (!value->is_object()) refuse_type("metadata", "an object", *value);
    return dump_json(*value);
  }

  std::optional<TurnSettings> settings() {
    const Json* schema = find("schema");
    try {
      if (schema != nullptr) return TurnSettings{.output = OutputFormat{checked_output_schema(*schema)}};
    } catch (const Error& error) {
      refuse(fmt::format("cannot use `schema`: {}", error.what()));
    }
    return std::nullopt;
  }

  bool flag(const char* key) {
    const Json* value = find(key);
    if (value != nullptr && !value->is_boolean()) refuse_type(key, "true or false", *value);
    return value != nullptr && *value == true;
  }

  [[nodiscard]] const std::optional<std::string>& first_fault() const { return first_fault_; }

 private:
  /// Null counts as absent, since that is how most programs write an unset field.
  Json* find(const char* key) {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  void refuse(std::string fault) {
    if (!first_fault_) first_fault_ = std::move(fault);
  }

  void refuse_type(const char* key, std::string_view wanted, const Json& value) {
    refuse(fmt::format("`{}` must be {}, but is a JSON {}", key, wanted, value.type_name()));
  }

  Json& object_;
  std::optional<std::string> first_fault_;
};

Json parse_line(std::string text) {
  try {
    return parse_json(valid_utf8(std::move(text)));
  } catch (const Error& error) {
    throw error.with_message(fmt::format("{}; write each message as an object, like {}", error.what(), example));
  }
}

void read_prompt(Line line, Prompt& prompt) {
  if (line.too_long) {
    throw Error(Errc::too_large, fmt::format("longer than the limit of {} MiB", limits::line_bytes / limits::mib));
  }
  Json object = parse_line(std::move(line.text));
  if (!object.is_object()) {
    throw Error(Errc::invalid_input,
                fmt::format("a JSON {}, but each message must be an object, like {}", object.type_name(), example));
  }
  FieldReader fields(object);
  fields.refuse_unknown_keys();
  fields.require("conversation");
  prompt.parts = fields.files();
  if (prompt.parts.empty()) fields.require("text");
  prompt.to.conversation = fields.id("conversation").value_or("");
  if (std::optional<std::string> user = fields.id("user")) prompt.to.owner = std::move(*user);
  prompt.id = fields.id("id");
  if (std::string text = fields.text(!prompt.parts.empty()); !is_blank(text))
    prompt.parts.emplace_back(Text{std::move(text)});
  prompt.metadata = fields.metadata();
  prompt.steers = fields.flag("steer");
  prompt.settings = fields.settings();
  if (fields.first_fault()) throw Error(Errc::invalid_input, *fields.first_fault());
}

std::filesystem::path path_within(const std::filesystem::path& folder, const std::string& named) {
  const auto is_hidden_or_above = [](const std::filesystem::path& step) { return step.native().starts_with('.'); };
  std::error_code fault;
  const std::filesystem::path way = std::filesystem::weakly_canonical(folder / named, fault).lexically_relative(folder);
  if (fault || way.empty() || named.find('\0') != std::string::npos ||
      std::any_of(way.begin(), way.end(), is_hidden_or_above)) {
    throw Error(Errc::invalid_input,
                fmt::format("{:?} is hidden, or is not within --files-in; copy it there", abbreviated(named, 300)));
  }
  return folder / way;
}

}  // namespace

void read_named_files(Files& files, const std::optional<std::filesystem::path>& folder, std::vector<Part>& parts) {
  if (!folder) {
    throw Error(Errc::invalid_input,
                R"(a line may name a path only with --files-in FOLDER; add that, or give {"name", "data"})");
  }
  std::vector<std::filesystem::path> paths;
  for (const Part& part : parts) {
    if (is_unread_file(part)) paths.push_back(path_within(*folder, part.as<Attachment>()->name));
  }
  std::vector<Attachment> read = read_local_files(files, paths);
  auto next = read.begin();
  for (Part& part : parts) {
    if (is_unread_file(part)) part.as<Attachment>()->bytes = next++->bytes;
  }
}

BatchLine parse_batch_line(BatchPiece piece) {
  BatchLine parsed{.number = piece.line.number, .place = piece.place};
  parsed.prompt.to.conversation.clear();
  try {
    if (!piece.fault.empty()) throw Error(Errc::invalid_input, piece.fault);
    read_prompt(std::move(piece.line), parsed.prompt);
  } catch (const Error& error) {
    parsed.fault = at_line(parsed, error);
  }
  return parsed;
}

Error at_line(const BatchLine& line, const Error& error) {
  // The JSON parser saw this object alone.
  static const RE2 position(R"( at line (\d+), column )");
  std::string cause = error.what();
  if (std::uint64_t within = 0; RE2::PartialMatch(cause, position, &within)) {
    RE2::Replace(&cause, position,
                 within == 1 ? " at column " : fmt::format(" at line {}, column ", line.number + within - 1));
  }
  const std::string place = line.place > 1 ? fmt::format("object {}: ", line.place) : "";
  return error.with_message(fmt::format("line {}: {}{}", line.number, place, cause));
}

}  // namespace confab::cli
