#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/given_files.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "bot/channels/outbox.hpp"
#include "serve/node.hpp"
#include "serve/relay.hpp"
#include "web/following.hpp"
#include "web/handlers.hpp"
#include "web/plain_failures.hpp"
#include "web/request.hpp"
#include "web/target.hpp"

namespace confab::web {
namespace {

/// A turn that a call has asked for, and that goes on without it.
struct AskedTurn {
  /// Null if no turn ran for it, as when its message had been answered before.
  std::shared_ptr<Progress> progress;
  std::optional<Outcome> outcome;
  Signal opened_or_ended;
  Signal ended;
};

/// See `Door::follow_up`. Of two turns, the client follows the second.
std::shared_ptr<AskedTurn> start_turns(const Place& place, CommandReply reply, Prompt prompt) {
  auto asked = std::make_shared<AskedTurn>();
  place.bot.detach([place, asked, reply = std::move(reply), prompt = std::move(prompt)]() mutable -> Task<> {
    const ScopeExit end([&] {
      asked->ended.set();
      asked->opened_or_ended.set();
    });
    bool is_last = !reply.proceed || reply.send.empty();
    Listener listener{.on_opened = [&](std::uint64_t, Seq) {
      if (!is_last) return;
      asked->progress = place.bot.running_turn(place.scope);
      asked->opened_or_ended.set();
    }};
    const auto between = [&is_last](std::optional<Outcome>) -> Task<> {
      is_last = true;
      co_return;
    };
    asked->outcome = co_await place.bot.follow_up(std::move(reply), std::move(prompt), std::move(listener), between);
  });
  return asked;
}

bool wants_events(const serve::Call& call) {
  return call.header("accept").value_or("").find("text/event-stream") != std::string_view::npos;
}

/// Answers with events if the client accepts them, and else once the turn has ended.
Task<> answer(serve::Call& call, Markdown* markdown, std::shared_ptr<AskedTurn> asked, Json command = {}) {
  const bool streams = wants_events(call);
  // The other node needs a sign of life while the message waits. A refusal cuts the stream, and it then tries itself.
  const bool begins_early = streams && serve::is_relayed(call);
  if (begins_early) co_await call.begin_stream();
  if (!co_await call.wait_until_set(streams ? asked->opened_or_ended : asked->ended)) co_return;
  const std::optional<Outcome> outcome = asked->outcome;
  const bool was_refused = outcome && outcome->turn == 0 && outcome->error;
  if (was_refused) throw refusal_for(call.bot(call.parameter("bot")), *outcome->error);

  if (!streams) {
    Json result{{"outcome", outcome_as_json(call, outcome)}};
    if (!command.is_null()) result["command"] = std::move(command);
    co_return co_await call.respond(200, result);
  }
  if (!begins_early) co_await call.begin_stream();
  if (!command.is_null() && !co_await call.write_event("command", dump_json(command))) co_return;
  if (asked->progress && !co_await follow_turn(call, markdown, asked->progress)) co_return;
  if (co_await call.wait_until_set(asked->ended)) co_await write_done(call, asked->outcome);
}

/// Only the node that runs a turn can let a message join it. Returns whether one has taken the message and the call is
/// answered. If not, it may have it all the same, so `prompt` then has an id.
Task<bool> steer_elsewhere(serve::Call& call, const Place& place, Prompt& prompt) {
  const std::optional<std::string> url = (co_await place.bot.locate_turn(place.scope)).elsewhere;
  if (!url) co_return false;
  if (!prompt.id) {
    Environment& environment = call.node().environment();
    prompt.id = fmt::format("{:016x}{:016x}", environment.random(), environment.random());
  }
  Json fields = co_await call.json();
  fields["id"] = *prompt.id;
  std::string body;
  co_await call.process_body([&] { body = dump_json(std::exchange(fields, {})); });

  bool is_answered = false;
  const serve::RelayedEvent pass_on = [&](const SseParser::Event& event) -> Task<bool> {
    if (wants_events(call)) {
      if (!std::exchange(is_answered, true)) co_await call.begin_stream();
      co_return co_await call.write_event(event.name, event.data);
    }
    if (event.name != "done") co_return true;
    const Json result = parse_json(event.data);
    is_answered = true;
    co_await call.respond(200, result);
    co_return false;
  };
  co_await serve::relay(call, place.scope, *url, "POST", call.target(), pass_on, std::move(body));
  co_return is_answered;
}

Image read_image(const Json& fields) {
  if (!fields.is_object()) throw bad_field("images", "must hold objects with `media_type` and `data`");
  refuse_other_fields(fields, {"media_type", "data"});
  Image image{.media_type = required_text(fields, "media_type"), .data = required_text(fields, "data")};
  if (!is_image_type(image.media_type))
    throw bad_field("media_type", "must be image/png, image/jpeg, image/gif or image/webp");
  if (!decode_base64(image.data)) throw bad_field("data", "must be the image in base64, on one line");
  return image;
}

Attachment read_attached_file(const Json& fields) {
  if (!fields.is_object()) throw bad_field("files", "must hold objects with `name` and `data`");
  refuse_other_fields(fields, {"name", "data", "media_type"});
  if (!fields.contains("data") || !fields["data"].is_string()) throw bad_field("data", "must be the file in base64");
  Attachment file = decode_file(required_text(fields, "name"), fields["data"].get_ref<const std::string&>());
  if (!file.bytes) throw bad_field("data", "must be the file in base64");
  file.media_type = text_field(fields, "media_type").value_or(file.media_type);
  return file;
}

Prompt read_prompt(const Json& body, const Place& place) {
  refuse_other_fields(body, {"text", "images", "files", "id", "steer"});
  Prompt prompt{.to = place.address(), .id = text_field(body, "id")};
  if (body.contains("steer") && !body["steer"].is_null()) {
    if (!body["steer"].is_boolean()) throw bad_field("steer", "must be true or false");
    prompt.steers = body["steer"].get<bool>();
  }
  if (body.contains("images")) {
    if (!body["images"].is_array()) throw bad_field("images", "must be an array");
    for (const Json& image : body["images"]) prompt.parts.emplace_back(read_image(image));
  }
  if (body.contains("files")) {
    if (!body["files"].is_array()) throw bad_field("files", "must be an array");
    for (const Json& file : body["files"]) prompt.parts.emplace_back(read_attached_file(file));
  }
  if (std::string text = text_field(body, "text").value_or(""); !is_blank(text))
    prompt.parts.emplace_back(Text{std::move(text)});
  if (prompt.parts.empty()) throw bad_field("text", "is empty; write something, or send `files`");
  return prompt;
}

Json command_as_json(const CommandReply& reply) {
  Json command{{"text", reply.text}};
  if (reply.switch_to) command["switch_to"] = *reply.switch_to;
  for (const Part& part : reply.attach) {
    if (const auto* text = part.as<Text>()) command["attach"].push_back({{"text", text->text}});
    if (const auto* image = part.as<Image>(); image != nullptr && image->url.empty())
      command["attach"].push_back({{"media_type", image->media_type}, {"data", image->data}});
    if (const auto* file = part.as<Attachment>(); file != nullptr && file->bytes)
      command["attach"].push_back(
          {{"name", file->name}, {"media_type", file->media_type}, {"data", base64(*file->bytes)}});
  }
  return command;
}

/// Nothing if the caller does not say.
std::optional<std::vector<std::string>> read_shown(const Json& body) {
  if (!body.contains("shown")) return std::nullopt;
  const Json& keys = body["shown"];
  if (!keys.is_array() || !std::all_of(keys.begin(), keys.end(), [](const Json& key) { return key.is_string(); }))
    throw bad_field("shown", "must be an array of the keys of awaited calls");
  return keys.get<std::vector<std::string>>();
}

Task<> answer_command(serve::Call& call, Markdown* markdown, std::string line, Target target = {},
                      std::optional<std::vector<std::string>> shown = {}) {
  Place place(call);

  CommandLine typed{.to = place.address(),
                    .line = std::move(line),

                    .shown = std::move(shown),
                    .seen_turn = target.turn};
  // The command compares the numbers, when nothing can come in between. Only some commands mind.
  if (target.time && co_await is_last_turn(place, {.turn = target.turn}) && !co_await is_last_turn(place, target))
    typed.seen_turn = 0;
  CommandReply reply;
  try {
    reply = co_await place.bot.run_command(std::move(typed));
  } catch (const Error& error) {
    throw refusal_for(place.bot, error);
  }

  if (reply.switch_to) place.scope.conversation = *reply.switch_to;
  if (reply.proceed) co_await channels::deliver_parked_turn(place.bot, place.scope);
  co_await answer(call, markdown, start_turns(place, reply, {.to = place.address()}), command_as_json(reply));
}

}  // namespace

Task<> post_message(serve::Call& call, Markdown* markdown) {
  const Place place(call);
  place.bot.refuse_overseer("send a message");
  Json body = co_await call.json();
  Prompt prompt;
  co_await call.process_body([&] { prompt = read_prompt(std::exchange(body, {}), place); });
  const bool may_be_elsewhere = prompt.steers && !serve::is_relayed(call) && !place.bot.running_turn(place.scope);
  if (may_be_elsewhere && co_await steer_elsewhere(call, place, prompt)) co_return;
  co_await send_and_answer(call, markdown, place, std::move(prompt));
}

Task<> send_and_answer(serve::Call& call, Markdown* markdown, const Place& place, Prompt prompt) {
  CommandReply sending{.send = std::exchange(prompt.parts, {})};
  co_await answer(call, markdown, start_turns(place, std::move(sending), std::move(prompt)));
}

Task<> post_command(serve::Call& call, Markdown* markdown) {
  const Json body = co_await call.json();
  refuse_other_fields(body, {"line", "turn", "time", "shown"});
  std::string line = required_text(body, "line");
  if (!line.starts_with('/')) throw bad_field("line", "must be a slash command, such as /help");
  co_await answer_command(call, markdown, std::move(line), Target::in_body(body), read_shown(body));
}

Task<> post_approval(serve::Call& call, Markdown* markdown) {
  const Json body = co_await call.json();
  refuse_other_fields(body, {"key", "approve"});
  const std::string key = required_text(body, "key");
  // A command without a key would settle every call, even one that this client has not seen.
  if (is_blank(key)) throw bad_field("key", "is required");
  if (!body.contains("approve") || !body["approve"].is_boolean()) throw bad_field("approve", "must be true or false");
  co_await answer_command(call, markdown, fmt::format("/{} {}", body["approve"] == true ? "approve" : "deny", key));
}

}  // namespace confab::web
