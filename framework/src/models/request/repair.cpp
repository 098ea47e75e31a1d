#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/message_cache.hpp"
#include "base/strings.hpp"
#include "models/request/file_forms.hpp"
#include "models/request/file_words.hpp"
#include "models/request/final_pass.hpp"
#include "models/request/token_count.hpp"

namespace confab {
namespace {

constexpr std::size_t max_tool_name = 64;
/// Begins the source of a note that holds what a tool gave.
constexpr std::string_view from_tool = "the tool ";

bool is_sendable(const Image& image) {
  return !image.url.empty() || ((!image.data.empty() || is_stored(image)) && is_image_type(image.media_type));
}

/// Whether the part is something that a message of `role` can be sent for.
bool is_substance(const Part& part, Role role) {
  if (const auto* text = part.as<Text>()) return !is_blank(text->text);
  if (role == Role::assistant) return part.as<ToolCall>() != nullptr;
  return part.as<Image>() != nullptr || part.as<Note>() != nullptr || part.as<Attachment>() != nullptr;
}

class Repairer {
 public:
  explicit Repairer(const Target& target) : target_(target) {}

  std::vector<Message> run(std::span<const Message> messages) {
    valid_.reserve(messages.size() + 1);
    for (std::size_t at = 0; at < messages.size(); ++at) {
      const Message& message = messages[at];
      if (message.role() == Role::tool || is_omitted(message, true)) continue;
      if (is_plain_text(message)) {
        valid_.push_back(message);
      } else {
        add(message, messages.subspan(at + 1));
      }
    }
    if (valid_.empty() || valid_.back().role() == Role::assistant) add(target_.prompt, {});
    if (valid_.empty() || valid_.back().role() == Role::assistant) valid_.emplace_back(Role::user, "[No text.]");
    keep_files_to_model();
    return std::move(valid_);
  }

 private:
  /// Asked of the whole window in every turn, so the answer is kept rather than the text fetched from memory.
  static bool is_plain_text(const Message& message) {
    static constexpr char question = 0;
    const auto answer = [](const void*, const Message& asked) -> std::int64_t { return is_one_text(asked) ? 1 : 0; };
    return MessageCache::number(message, &question, answer) != 0;
  }

  static bool is_one_text(const Message& message) {
    if (message.parts().size() != 1 || !message.fields().opaque.maker.empty()) return false;
    const Part& only = message.parts().front();
    return only.as<Text>() != nullptr && only.opaque().maker.empty() && is_substance(only, message.role());
  }

  [[nodiscard]] bool is_omitted(const Message& message, bool whole) const {
    return std::ranges::any_of(target_.omissions, [&](const Omission& omission) {
      return omission.whole == whole && omission.from <= message.seq() && message.seq() <= omission.to;
    });
  }

  [[nodiscard]] bool is_hidden(const Part& part, bool bare) const {
    const auto* image = part.as<Image>();
    return image != nullptr &&
           (bare || !target_.model.vision || !is_sendable(*image) || is_oversized(part, target_.rules));
  }

  /// Past the provider's limits for one request, the newest PDFs stay.
  void keep_files_to_model() {
    PdfLoad pdfs;
    for (auto message = valid_.rbegin(); message != valid_.rend(); ++message) {
      if (!has_attachments(*message)) continue;
      keep_forms_to_model(*message, target_.model, target_.rules, is_omitted(*message, false));
      pdfs.add(*message);
      if (pdfs.is_past(target_.rules)) lower_forms(*message, FileForm::text);
    }
  }

  /// Adds what can be sent of `message`, then the results of its calls, which are looked for in `later`.
  void add(const Message& message, std::span<const Message> later) {
    const std::vector<Part>& parts = message.parts();
    const auto last_substance = std::find_if(parts.rbegin(), parts.rend(),
                                             [&](const Part& part) { return is_substance(part, message.role()); });
    if (last_substance == parts.rend()) return;

    const bool bare = is_omitted(message, false);
    const auto is_ours = [&](const Opaque& opaque) {
      return !bare && !message.fields().partial && opaque.maker == target_.rules.maker;
    };
    const auto is_kept = [&](const Part& part) {
      if (is_substance(part, message.role())) return true;
      // Reasoning is refused without the item that it led to.
      const bool leads_on = &part < &*last_substance;
      return message.role() == Role::assistant && is_ours(part.opaque()) &&
             (part.as<OtherPart>() != nullptr || (part.as<Reasoning>() != nullptr && leads_on));
    };
    const auto is_foreign = [&](const Opaque& opaque) { return !opaque.maker.empty() && !is_ours(opaque); };

    // Images are large, so a message is copied only if it may have to change.
    const auto stays = [&](const Part& part) {
      return is_kept(part) && !is_foreign(part.opaque()) && !is_hidden(part, bare);
    };
    if (!message.has<ToolCall>() && !is_foreign(message.fields().opaque) && std::ranges::all_of(parts, stays)) {
      valid_.push_back(message);
      return;
    }

    std::vector<Part> sent;
    std::vector<Message> results;
    for (const Part& part : parts) {
      if (!is_kept(part)) continue;
      sent.push_back(is_hidden(part, bare) ? Part(Text{stand_in(part)}) : part);
      if (is_foreign(sent.back().opaque())) sent.back().set_opaque({});
      if (part.as<ToolCall>() != nullptr) results.push_back(settle_call(sent.back(), message, results.size(), later));
    }
    if (sent == parts && !is_foreign(message.fields().opaque)) {
      valid_.push_back(message);
    } else {
      const MessageFields& old = message.fields();
      valid_.emplace_back(MessageFields{old.role,
                                        std::move(sent),
                                        old.author,
                                        {},
                                        old.partial,
                                        is_ours(old.opaque) ? old.opaque : Opaque{},
                                        old.seq,
                                        old.turn,
                                        old.time});
    }
    valid_.insert(valid_.end(), results.begin(), results.end());
    valid_.insert(valid_.end(), tools_files_.begin(), tools_files_.end());
    tools_files_.clear();
  }

  /// No protocol takes every file within a result, so they follow the results as a user's message. One that is for the
  /// user is only named in the result.
  void take_files(const Message& holder, const std::string& tool, ToolResult& result) {
    const Note label{std::string(from_tool) + tool, "It gave this with its result."};
    std::vector<Part> parts{label};
    for (const Part& part : holder.parts()) {
      const auto* image = part.as<Image>();
      const auto* file = part.as<Attachment>();
      if (file != nullptr && file->for_user) {
        result.text += fmt::format("\n[The user is sent the file {}.]", quoted_name(*file));
      } else if (is_substance(part, Role::user)) {
        if (image != nullptr && !image->digest.empty())
          parts.emplace_back(Text{fmt::format("[The image with the id {}:]", short_id(image->digest))});
        parts.push_back(is_hidden(part, is_omitted(holder, false)) ? Part(Text{stand_in(part)}) : part);
        parts.back().set_opaque({});
      }
    }
    if (parts.size() == 1) return;
    tools_files_.emplace_back(MessageFields{.parts = std::move(parts), .seq = holder.seq(), .turn = holder.turn()});
  }

  [[nodiscard]] const char* stand_in(const Part& image) const {
    return is_oversized(image, target_.rules) ? "[An image was here, which is too large for this model.]"
                                              : "[An image was here, which this model is not shown.]";
  }

  /// Makes the call in `part` valid, and returns its result under the same id.
  Message settle_call(Part& part, const Message& caller, std::size_t index, std::span<const Message> later) {
    ToolCall& call = *part.as<ToolCall>();
    const auto [holder, found] = take_result(call.id, later);
    ToolResult result = found != nullptr ? *found : ToolResult{call.id, std::string(interrupted_result), true};
    MessageFields fields{
        .role = Role::tool, .seq = holder != nullptr ? holder->seq() : caller.seq(), .turn = caller.turn()};

    if (holder != nullptr && holder->parts().size() > 1 && found == holder->parts().front().as<ToolResult>())
      take_files(*holder, call.name, result);

    if (!target_.model.tools) {
      fields.role = Role::user;
      fields.parts = {Note{std::string(from_tool) + call.name, std::move(result.text)}};
      part = Text{fmt::format("[Called the tool {} with {}]", call.name, call.arguments)};
      return Message(std::move(fields));
    }

    if (!is_plain_name(call.name, max_tool_name)) {
      call.name.resize(std::clamp<std::size_t>(call.name.size(), 1, max_tool_name));
      std::ranges::replace_if(call.name, [](char c) { return !is_plain_name({&c, 1}, 1); }, '_');
    }
    // A new id depends on the call's place in the transcript alone, so it is the same in every request.
    for (std::size_t clash = 0; !is_plain_name(call.id, target_.rules.max_call_id) || !ids_.insert(call.id).second;
         ++clash) {
      call.id = "call_" + digest(fmt::format("{}/{}/{}", caller.seq(), index, clash), 24);
    }
    if (holder != nullptr && result.call_id == call.id && holder->parts().size() == 1 &&
        holder->parts().front().opaque().maker.empty() && holder->fields().opaque.maker.empty()) {
      return *holder;
    }
    result.call_id = call.id;
    fields.parts = {std::move(result)};
    return Message(std::move(fields));
  }

  /// The first unused result for `id` before the next reply, and the message that holds it.
  std::pair<const Message*, const ToolResult*> take_result(const std::string& id, std::span<const Message> later) {
    for (const Message& message : later) {
      if (message.role() == Role::assistant) break;
      if (message.role() != Role::tool) continue;
      for (const Part& part : message.parts()) {
        const auto* result = part.as<ToolResult>();
        if (result != nullptr && result->call_id == id && used_.insert(result).second) return {&message, result};
      }
    }
    return {};
  }

  const Target& target_;
  std::vector<Message> valid_;
  /// What the tools of the reply that is being added gave beside their results.
  std::vector<Message> tools_files_;
  std::set<std::string> ids_;
  std::set<const ToolResult*> used_;
};

}  // namespace

bool is_from_tool(const Message& message) {
  const auto* note = message.parts().empty() ? nullptr : message.parts().front().as<Note>();
  return message.role() == Role::tool || (note != nullptr && note->from.starts_with(from_tool));
}

std::vector<Message> repair(const std::vector<Message>& messages, const Target& target) {
  return Repairer(target).run(messages);
}

}  // namespace confab
