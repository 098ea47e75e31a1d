#include "openai/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "models/request/reply.hpp"
#include "openai/content.hpp"

namespace confab::openai {
namespace {

std::string read_plain_text(Fields& holder, const char* name) {
  return Reply{.parts = read_content(holder, name)}.text();
}

/// Few models have a field for who is speaking, and all of them read this.
std::string speaker_of(Fields& message) {
  const std::string name = message.text("name").value_or("");
  return is_blank(name) ? "" : name + ": ";
}

/// Pydantic AI sends a reasoning item back as such a text.
bool is_only_thinking(std::string_view text) {
  constexpr std::string_view closing = "</think>";
  text = trimmed(text);
  return text.starts_with("<think>") && text.substr(std::min(text.find(closing), text.size())) == closing;
}

/// Collects the messages, and checks that calls and outputs pair up.
class InputBuilder {
 public:
  InputBuilder(std::string param, const FilesById& files) : files_(files) { input_.param = std::move(param); }

  void add_message(Fields& item, const char* content = "content") {
    const std::string role = item.required_text("role");
    if (role == "system" || role == "developer") {
      input_.items.emplace_back(Directive{role, speaker_of(item) + read_plain_text(item, content)});
    } else if (role == "user") {
      add_users(item, content, speaker_of(item));
    } else if (role == "assistant") {
      // A model that saw its own replies begin with a name would begin the next one so.
      item.hint("name");
      add_reply(item.value(content) != nullptr ? read_content(item, content) : std::vector<Part>());
    } else {
      throw item.fault("role", "must be user, assistant, system or developer");
    }
  }

  void add_users(Fields& holder, const char* name, const std::string& speaker = {}) {
    std::vector<Part> parts = read_content(holder, name, &files_);
    const auto is_empty = [](const Part& part) {
      return part.as<Text>() != nullptr && is_blank(part.as<Text>()->text);
    };
    if (std::ranges::all_of(parts, is_empty)) {
      empty_ending_ = holder.path_of(name);
      return;
    }
    if (!speaker.empty()) {
      if (parts.front().as<Text>() == nullptr) parts.emplace(parts.begin(), Text{});
      parts.front().as<Text>()->text.insert(0, speaker);
    }
    require_outputs();
    add({.parts = std::move(parts)});
  }

  /// It joins the reply just before it, if there is one.
  void add_call(ToolCall call) {
    if (call.id.empty() || std::ranges::count(unanswered_, call.id) > 0)
      throw bad_param(input_.param, "has a function call whose id is empty, or that of another in its reply");
    if (unanswered_.size() == limits::calls_per_reply)
      throw bad_param(input_.param, fmt::format("may have {} function calls in a reply", limits::calls_per_reply));
    if (last_reply() == nullptr) add_reply({});
    unanswered_.push_back(call.id);
    last_reply()->parts.emplace_back(std::move(call));
  }

  void add_output(std::string call_id, Fields& holder, const char* name) {
    Reply given{.parts = read_content(holder, name, &files_)};
    Input::Output output{{std::move(call_id), excerpt(given.text(), limits::tool_result_bytes)},
                         std::move(given.parts)};
    std::erase_if(output.files, [](const Part& part) { return part.as<Text>() != nullptr; });
    if (std::erase(unanswered_, output.result.call_id) > 0) {
      add(output.message());
    } else if (!has_message_) {
      check_size(output.files);
      input_.outputs.push_back(std::move(output));
    } else {
      throw bad_param(input_.param, fmt::format("has an output for {}, which follows no such function call",
                                                abbreviated(output.result.call_id, 100)));
    }
  }

  Input finish() {
    if (!empty_ending_.empty()) throw bad_param(empty_ending_, "is empty; write something");
    if (!unanswered_.empty()) input_.unanswered = unanswered_.front();
    std::erase_if(input_.items, [](const Input::Item& item) {
      return std::holds_alternative<MessageFields>(item) && std::get<MessageFields>(item).parts.empty();
    });
    return std::move(input_);
  }

 private:
  MessageFields* last_reply() {
    auto* last = input_.items.empty() ? nullptr : std::get_if<MessageFields>(&input_.items.back());
    return last != nullptr && last->role == Role::assistant ? last : nullptr;
  }

  void add_reply(std::vector<Part> parts) {
    std::erase_if(parts, [](const Part& part) {
      return part.as<Text>()->text.empty() || is_only_thinking(part.as<Text>()->text);
    });
    if (!unanswered_.empty() && last_reply() != nullptr) {
      std::ranges::move(parts, std::back_inserter(last_reply()->parts));
      return;
    }
    require_outputs();
    add({.role = Role::assistant, .parts = std::move(parts)});
  }

  void check_size(const std::vector<Part>& parts) const {
    if (size_in_bytes(parts) <= limits::message_bytes) return;
    throw serve::HttpError(
        413, "too_large",
        fmt::format("a message is larger than {} MiB; send it in pieces", limits::message_bytes / limits::mib),
        input_.param);
  }

  void add(MessageFields message) {
    check_size(message.parts);
    has_message_ = true;
    empty_ending_.clear();
    input_.items.emplace_back(std::move(message));
  }

  void require_outputs() const {
    if (unanswered_.empty()) return;
    throw bad_param(input_.param,
                    fmt::format("has no output for the function call {}", abbreviated(unanswered_.front(), 100)));
  }

  const FilesById& files_;
  Input input_;
  std::vector<std::string> unanswered_;
  bool has_message_ = false;
  /// The path of a user's empty message that no other follows. Earlier ones are left out.
  std::string empty_ending_;
};

void add_item(InputBuilder& builder, Fields& item) {
  // What `fill_in_references` has left is in the conversation already.
  if (item.text("type") == "item_reference") return;
  const std::string type = item.text("type").value_or("message");
  if (type == "reasoning") {
    // A model takes back only its own reasoning, with the proof that the store keeps and no client is given.
    item.hint("encrypted_content");
    item.hint("summary", {"[]"});
    return;
  }
  if (type == "message") {
    builder.add_message(item);
  } else if (type == "function_call") {
    builder.add_call({item.required_text("call_id"), item.required_text("name"), item.required_text("arguments")});
  } else if (type == "function_call_output") {
    builder.add_output(item.required_text("call_id"), item, "output");
  } else {
    throw bad_param(
        item.path_of("type"),
        fmt::format("is {}, which is not supported here; send message, function_call, function_call_output or "
                    "item_reference",
                    abbreviated(type, 40)),
        "unsupported_value");
  }
  item.pass_over({"id", "status", "phase", "parsed_arguments", "caller", "name"});
  item.refuse_rest();
}

void add_chat_message(InputBuilder& builder, Fields& message) {
  const std::string role = message.required_text("role");
  if (role == "tool") {
    builder.add_output(message.required_text("tool_call_id"), message, "content");
    message.pass_over({"name"});
  } else {
    builder.add_message(message, role == "assistant" && message.value("content") == nullptr ? "refusal" : "content");
  }
  if (role == "assistant") {
    for (Fields& call : message.objects("tool_calls")) {
      call.only("type", {R"("function")"});
      Fields function = call.required_object("function");
      builder.add_call({call.required_text("id"), function.required_text("name"), function.required_text("arguments")});
    }
    message.pass_over({"annotations", "parsed", "refusal"});
    for (const char* name : {"reasoning", "reasoning_content", "reasoning_details"}) message.hint(name);
  }
  message.hint("cache_control");
  message.refuse_rest();
}

}  // namespace

Input read_items(Fields& body, const char* name, const FilesById& files) {
  InputBuilder builder(name, files);
  if (const Json* given = body.value(name); given != nullptr && given->is_string()) {
    builder.add_users(body, name);
  } else {
    for (Fields& item : body.objects(name)) add_item(builder, item);
  }
  return builder.finish();
}

Input read_chat_messages(Fields& body, const FilesById& files) {
  InputBuilder builder("messages", files);
  body.required("messages");
  for (Fields& message : body.objects("messages")) add_chat_message(builder, message);
  return builder.finish();
}

}  // namespace confab::openai
