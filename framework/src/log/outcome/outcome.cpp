#include "log/outcome/outcome.hpp"

#include <confab/text.hpp>

#include "base/json_writer.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {

Usage usage_since(const Usage& earlier, const Usage& now) {
  return {now.input_tokens - earlier.input_tokens, now.cached_input_tokens - earlier.cached_input_tokens,
          now.output_tokens - earlier.output_tokens, now.reasoning_tokens - earlier.reasoning_tokens,
          now.cache_write_tokens - earlier.cache_write_tokens};
}

void write_awaited(JsonWriter& out, const std::vector<AwaitedCall>& calls) {
  out.begin_array();
  for (const AwaitedCall& awaited : calls) {
    out.begin_object().field("key", awaited.key).field("tool", awaited.call.name);
    out.field("arguments", awaited.call.arguments).field("approve", to_string(awaited.needs)).end_object();
  }
  out.end_array();
}

std::string outcome_line(const Outcome& outcome) {
  // The outcome of a bad message repeats names that were never checked.
  JsonWriter out(outcome.text.size() + 256);
  out.begin_object().field("conversation", valid_utf8(outcome.conversation)).field("user", valid_utf8(outcome.owner));
  if (outcome.id) out.field("id", valid_utf8(*outcome.id));
  out.field("status", to_string(outcome.status)).field("text", outcome.text).field("model", outcome.model);
  if (outcome.stop != Stop::end) out.field("stop", to_string(outcome.stop));
  write_fields(out.key("usage").begin_object(), outcome.usage).end_object();
  if (outcome.error) {
    write_fields(out.key("error").begin_object(), outcome.error->with_message(valid_utf8(outcome.error->what())))
        .end_object();
  }
  if (outcome.handoff != Handoff::none) out.field("handoff", to_string(outcome.handoff));
  if (!outcome.awaiting.empty()) write_awaited(out.key("awaiting"), outcome.awaiting);
  if (!outcome.unseen.empty()) {
    out.key("unseen").begin_array();
    for (const std::string& what : outcome.unseen) out.value(what);
    out.end_array();
  }
  if (!outcome.files.empty()) {
    out.key("files").begin_array();
    for (const Attachment& file : outcome.files) {
      out.begin_object().field("name", file.name).field("media_type", file.media_type);
      out.field("size", file.size).field("digest", file.digest).end_object();
    }
    out.end_array();
  }
  return out.field_if_set("joined", outcome.joined).field_if_set("recovered", outcome.recovered).end_object().take();
}

}  // namespace confab
