#include "web/following.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/quick.hpp"
#include "log/outcome/outcome.hpp"
#include "serve/node.hpp"
#include "serve/relay.hpp"
#include "web/plain_failures.hpp"
#include "web/turn_json.hpp"

namespace confab::web {
namespace {

std::size_t text_bytes_in(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().size();
  std::size_t bytes = 0;
  if (!value.is_structured()) return bytes;
  for (const Json& item : value) bytes += text_bytes_in(item);
  return bytes;
}

Task<bool> write_json(serve::Call& call, std::string_view name, Json data) {
  std::string text;
  const auto dump = [&] { text = dump_json(std::exchange(data, {})); };
  text_bytes_in(data) > quick_bytes ? co_await call.node().environment().workers().run(dump) : dump();
  co_return co_await call.write_event(name, text);
}

/// Each draft is parsed whole, so a longer one is sent less often.
Duration pause_after_parsing(std::size_t bytes) { return Duration(std::min<std::size_t>(40 + bytes / 250, 500)); }

/// Brings one client up to date. Each step returns false once the client has gone.
class Follower {
 public:
  Follower(serve::Call& call, Markdown* markdown, const Progress& progress)
      : call_(call), markdown_(markdown), progress_(progress), bot_(call.bot(progress.conversation.bot)) {}

  Task<bool> catch_up() {
    co_return co_await send_turn() && co_await send_notices() && co_await send_reset() && co_await send_draft();
  }

 private:
  /// What the client has of the current model call.
  struct Draft {
    std::uint64_t number = 0;
    std::size_t text_bytes = 0;
    std::size_t reasoning_bytes = 0;
    Json blocks = Json::array();
  };

  [[nodiscard]] bool is_behind() const { return milestones_ != progress_.milestones; }

  Task<bool> send_turn() {
    if (!is_behind()) co_return true;
    milestones_ = progress_.milestones;
    draft_ = {};
    Json turn = co_await turn_as_json(markdown_, bot_, co_await bot_.read_turn(progress_));
    co_return co_await write_json(call_, "turn", std::move(turn));
  }

  Task<bool> send_notices() {
    while (notices_ < progress_.notices.size()) {
      const std::optional<std::string> text = notice_for(bot_, progress_.notices[notices_++]);
      if (!text) continue;
      Json notice{{"text", *text}};
      if (!co_await write_json(call_, "notice", std::move(notice))) co_return false;
    }
    co_return true;
  }

  Task<bool> send_reset() {
    // Text that has been stored since is not withdrawn: the next `turn` event replaces it.
    if (is_behind() || draft_.number == progress_.drafts) co_return true;
    const Draft old = std::exchange(draft_, {.number = progress_.drafts});
    co_return old.text_bytes + old.reasoning_bytes == 0 || co_await write_json(call_, "reset", Json::object());
  }

  Task<bool> send_draft() {
    if (is_behind() || draft_.number != progress_.drafts) co_return true;
    const std::size_t text_from = std::exchange(draft_.text_bytes, progress_.text.size());
    const std::size_t reasoning_from = std::exchange(draft_.reasoning_bytes, progress_.reasoning.size());
    if (text_from == draft_.text_bytes && reasoning_from == draft_.reasoning_bytes) co_return true;
    progress_.text_is_seen = !progress_.text.empty();

    Json event{{"text", progress_.text.substr(text_from)}, {"reasoning", progress_.reasoning.substr(reasoning_from)}};
    if (markdown_ == nullptr) co_return co_await write_json(call_, "draft", std::move(event));

    Json blocks = co_await markdown_->parse(progress_.text);
    const auto changed = std::mismatch(blocks.begin(), blocks.end(), draft_.blocks.begin(), draft_.blocks.end()).first;
    event["keep"] = changed - blocks.begin();
    event["markdown"] = Json::array_t(changed, blocks.end());
    draft_.blocks = std::move(blocks);
    if (!co_await write_json(call_, "draft", std::move(event))) co_return false;
    co_await call_.node().environment().clock().sleep(pause_after_parsing(draft_.text_bytes));
    co_return true;
  }

  serve::Call& call_;
  Markdown* markdown_;
  const Progress& progress_;
  Door bot_;
  std::uint64_t milestones_ = 0;
  std::size_t notices_ = 0;
  Draft draft_;
};

/// Returns whether `done` was among the events.
Task<bool> pass_on_events(serve::Call& call, Scope conversation, std::string url) {
  bool is_done = false;
  const serve::RelayedEvent pass_on = [&](const SseParser::Event& event) {
    is_done = is_done || event.name == "done";
    return call.write_event(event.name, event.data);
  };
  co_await serve::relay(call, std::move(conversation), std::move(url), "GET", call.target(), pass_on);
  co_return is_done;
}

}  // namespace

Json outcome_as_json(const serve::Call& call, std::optional<Outcome> outcome) {
  if (!outcome) return {};
  if (outcome->error) outcome->error = failure_for(call.bot(call.parameter("bot")), *outcome->error);
  std::string text = std::exchange(outcome->text, {});
  Json json = parse_json(outcome_line(*outcome));
  json["text"] = std::move(text);
  json["turn"] = outcome->turn;
  return json;
}

Task<> write_done(serve::Call& call, std::optional<Outcome> outcome) {
  Json done{{"outcome", outcome_as_json(call, std::move(outcome))}};
  co_await write_json(call, "done", std::move(done));
}

Task<bool> follow_turn(serve::Call& call, Markdown* markdown, std::shared_ptr<Progress> progress) {
  Follower follower(call, markdown, *progress);
  for (;;) {
    const std::uint64_t seen = progress->changes;
    if (!co_await follower.catch_up()) co_return false;
    if (seen != progress->changes) continue;
    if (progress->ended.is_set()) co_return true;
    if (!co_await call.wait_for(progress->changed())) co_return false;
  }
}

Task<> follow_last_turn(serve::Call& call, Markdown* markdown, Place place) {
  std::optional<Seq> shown;
  serve::Pursuit pursuit;
  pursuit.here = [&](std::shared_ptr<Progress> live) -> Task<bool> {
    if (co_await follow_turn(call, markdown, live)) co_await write_done(call, live->outcome);
    co_return true;
  };
  pursuit.elsewhere = [&](std::string url) {
    shown.reset();
    return pass_on_events(call, place.scope, std::move(url));
  };
  pursuit.in_store = [&](bool is_open) -> Task<bool> {
    const Seq revision = co_await place.bot.revision(place.scope);
    if (std::exchange(shown, revision) != revision) {
      const Json page = co_await read_turn_page(markdown, place, std::nullopt, 1);
      const Json& turns = page["turns"];
      if (!turns.empty() && !co_await write_json(call, "turn", turns.back())) co_return true;
      is_open = !turns.empty() && turns.back()["status"] == "open";
    }
    if (!is_open) co_await write_done(call, std::nullopt);
    co_return !is_open;
  };
  co_await serve::pursue_turn(call, place.scope, std::move(pursuit));
}

}  // namespace confab::web
