#include "models/providers/openai_responses/exchange.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/async.hpp"
#include "models/providers/openai_responses/generation.hpp"
#include "models/providers/openai_responses/handle.hpp"
#include "models/providers/service_error.hpp"

namespace confab::openai_responses {
namespace {

/// In the conversation's state.
constexpr std::string_view handle_key = "handle";

/// Whether the service turned the request away before it looked at its history.
bool is_turned_away(const Error& error) {
  return error.code() == Errc::rate_limited || error.code() == Errc::unauthorized ||
         error.code() == Errc::quota_exceeded;
}

/// Services word a lost handle in many ways. If the fault lies elsewhere, the rebuilt request is refused again.
bool may_blame_handle(const Error& error) {
  return error.code() == Errc::not_found || error.code() == Errc::request_refused || is_conversation_locked(error);
}

class Exchange {
 public:
  Exchange(Client& client, FittedCall& call)
      : client_(client),
        call_(call),
        turn_(call.continuity()),
        mode_(turn_ != nullptr ? client.settings.state : StateMode::replay) {}

  Task<Reply> run() {
    if (const Json ticket = turn_ != nullptr ? turn_->take_ticket() : Json(); !ticket.is_null()) {
      const std::optional<Error> error = co_await attempt(resume(ticket));
      if (!error) co_return std::move(reply_);
      start_over(*error);
    }
    if (mode_ != StateMode::replay) co_await take_handle();
    for (bool may_reconnect = client_.settings.over_socket;;) {
      const bool had_handle = handle_.has_value();
      const std::optional<Error> error = co_await attempt(ask());
      if (!error) co_return std::move(reply_);
      // Here, and not by the caller, so that the handle is not given up for it.
      if (call_.yield_to(*error)) continue;
      const bool is_dropped = error->code() == Errc::stream_broken && std::exchange(may_reconnect, false);
      if (!is_dropped && !(had_handle && may_blame_handle(*error))) {
        if (mode_ != StateMode::replay) co_await settle_failure(*error);
        throw Error(*error);
      }
      start_over(*error);
    }
  }

 private:
  Task<> resume(const Json& ticket) {
    co_await generation_.emplace(client_, call_).resume(ticket);
    reply_ = generation_->decoder().finish();
  }

  void start_over(const Error& cause) {
    if (cause.code() == Errc::cancelled) throw Error(cause);
    client_.environment.log(LogLevel::debug, fmt::format("sending the whole conversation again: {}", cause.what()));
    handle_.reset();
    call_.reset();
  }

  /// The store has no handle while a request is under way. It gets one back only with the reply, so a crash or an
  /// unknown outcome abandons it.
  Task<> take_handle() {
    const State state = turn_->state(StateScope::conversation);
    const Json stored = co_await state.get(handle_key);
    if (stored.is_null()) co_return;
    const Json none;
    co_await state.set(handle_key, none);
    handle_ = Handle::from_json(stored);
    if (!handle_) co_return;
    const std::string& id = mode_ == StateMode::chain ? handle_->response : handle_->conversation;
    if (id.empty() || !handle_->leads_to(call_.request(), client_.encoder)) handle_.reset();
  }

  Task<> settle_failure(const Error& error) {
    if (!handle_ || !is_turned_away(error) || (generation_ && !generation_->decoder().id().empty())) {
      co_return co_await client_.remote.abandon_all(*turn_);
    }
    const State state = turn_->state(StateScope::conversation);
    const Json stored = handle_->to_json();
    co_await state.set(handle_key, stored);
  }

  Task<> ask() {
    generation_.reset();
    if (mode_ != StateMode::replay) co_await prepare_handle();
    const Settings& settings = client_.settings;
    if (mode_ == StateMode::replay && !settings.over_socket) call_.send_history_once();
    Delivery delivery{.over_socket = settings.over_socket,
                      .store = settings.store && turn_ != nullptr,
                      .background = settings.background && turn_ != nullptr};
    if (handle_) {
      delivery.previous_response = handle_->response;
      delivery.conversation = handle_->conversation;
      delivery.held = handle_->messages;
    }
    co_await client_.service.when_unlocked([&] { return generation_.emplace(client_, call_).start(delivery); });
    reply_ = generation_->decoder().finish();
    if (mode_ != StateMode::replay) advance_handle();
  }

  Task<> prepare_handle() {
    // A copy of our store, such as a restored backup, may have gone on with the same remote conversation.
    if (handle_ && !handle_->last_item.empty()) {
      const std::string last_item = co_await client_.service.last_item_id(handle_->conversation);
      if (last_item != handle_->last_item) handle_.reset();
    }
    if (handle_) co_return;
    co_await client_.remote.abandon_all(*turn_);
    if (mode_ == StateMode::conversation) handle_ = co_await build_conversation();
  }

  /// It is listed while it is still empty, so that a crash cannot leave anyone's words in an unlisted one.
  Task<Handle> build_conversation() {
    Handle handle;
    handle.conversation = co_await client_.service.create_conversation();
    co_await RemoteList::add(*turn_, conversation_object(handle.conversation));
    std::span<const Message> history = call_.request().messages;
    while (!history.empty() && history.back().role() != Role::assistant) history = history.first(history.size() - 1);
    for (std::string& batch : client_.encoder.encode_batches(history)) {
      co_await client_.service.add_items(handle.conversation, std::move(batch));
    }
    handle.set_history(history, client_.encoder);
    co_return handle;
  }

  void advance_handle() {
    const Decoder& decoder = generation_->decoder();
    // The service's copy of a reply that was cut short may hold items that no request could build on.
    if (decoder.id().empty() || reply_.stop != Stop::end || reply_.parts.empty() ||
        reply_.parts.back().as<Reasoning>() != nullptr) {
      return;
    }
    // A server that keeps nothing may ignore a handle without a word, and its model would see no history.
    if (client_.settings.store && decoder.is_unstored()) return;
    Handle next = mode_ == StateMode::chain
                      ? Handle{.response = decoder.id()}
                      : Handle{.conversation = handle_->conversation, .last_item = decoder.last_item_id()};
    std::vector<Message> history = call_.request().messages;
    history.emplace_back(MessageFields{.role = Role::assistant, .parts = reply_.parts, .opaque = reply_.opaque});
    next.set_history(history, client_.encoder);
    turn_->write_with_reply(turn_->state(StateScope::conversation).as_write(handle_key, next.to_json()));
  }

  Client& client_;
  FittedCall& call_;
  Continuity* turn_;
  StateMode mode_;
  std::optional<Handle> handle_;
  std::optional<Generation> generation_;
  Reply reply_;
};

}  // namespace

Task<Reply> exchange(Client& client, FittedCall& call) {
  Exchange one(client, call);
  co_return co_await one.run();
}

}  // namespace confab::openai_responses
