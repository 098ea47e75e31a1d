#include "engine/hooks/json_calls.hpp"

#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "models/request/output_check.hpp"
#include "models/request/output_words.hpp"

namespace confab {
namespace {

/// It is short and joins the question, since a later message could push that out of a small window.
Request with_correction(Request request, const Reply& reply, const Misfit& misfit) {
  constexpr std::size_t reply_bytes = 120;
  constexpr std::size_t fault_bytes = 200;
  Note correction = correction_of(reply.text(), reply_bytes, shorten(misfit.fault_in_full, fault_bytes), request);
  if (request.messages.empty() || request.messages.back().role() != Role::user) {
    request.messages.emplace_back(MessageFields{.parts = {std::move(correction)}});
    return request;
  }
  std::vector<Part> parts = request.messages.back().parts();
  parts.emplace_back(std::move(correction));
  request.messages.back() = request.messages.back().with_parts(std::move(parts));
  return request;
}

}  // namespace

Task<Reply> call_until_it_fits(SideCaller call, Request request) {
  if (request.output) check_output_format(*request.output);
  Request asked = request;
  Usage usage;
  for (int tries = 1;; ++tries) {
    Reply reply = co_await call(std::move(asked));
    reply.usage = usage += reply.usage;
    const std::optional<Misfit> misfit = hold_to(request, reply);
    if (!misfit) co_return reply;
    if (misfit->is_final || tries == most_output_tries) throw no_fitting_reply(*misfit, tries);
    asked = with_correction(request, reply, *misfit);
  }
}

Task<Json> call_for_json(SideCaller call, Request request, Json schema) {
  if (!request.output) request.output.emplace();
  request.output->schema = dump_json(schema);
  // A call would be no answer.
  request.tools.clear();
  request.required_call.reset();
  const Reply reply = co_await call(std::move(request));
  try {
    co_return parse_json(valid_utf8(reply.text()));
  } catch (const Error&) {
    throw no_fitting_reply({.fault = "the model called a tool, though it was offered none", .is_final = true}, 1);
  }
}

}  // namespace confab
