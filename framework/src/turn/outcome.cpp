#include "turn/outcome.hpp"

#include <confab/text.hpp>

#include "transcript/shared_fields.hpp"

namespace confab {

std::string outcome_line(const Outcome& outcome) {
  // The outcome of a bad message repeats names that were never checked.
  JsonWriter out(outcome.text.size() + 256);
  out.begin_object().field("conversation", valid_utf8(outcome.conversation)).field("user", valid_utf8(outcome.user));
  if (outcome.id) out.field("id", valid_utf8(*outcome.id));
  out.field("status", to_string(outcome.status)).field("text", outcome.text).field("model", outcome.model);
  if (outcome.stop != Stop::end) out.field("stop", to_string(outcome.stop));
  write_fields(out.key("usage").begin_object(), outcome.usage).end_object();
  if (outcome.error) {
    write_fields(out.key("error").begin_object(), outcome.error->with_message(valid_utf8(outcome.error->what())))
        .end_object();
  }
  return out.field_if_set("recovered", outcome.recovered).end_object().take();
}

}  // namespace confab
