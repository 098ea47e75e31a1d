#include "models/providers/openai_responses/generation.hpp"

#include <fmt/format.h>

#include <boost/asio/this_coro.hpp>
#include <nlohmann/json.hpp>

#include "base/async.hpp"
#include "models/request/retry.hpp"

namespace confab::openai_responses {
namespace {

/// In a row, without a new event.
constexpr int max_reconnections = 4;
/// How long a cancelled request is still listened to, for the id without which its response cannot be deleted.
constexpr Duration patience_for_id = std::chrono::seconds(2);

}  // namespace

Task<> Generation::start(Delivery delivery) {
  if (!delivery.store && !delivery.background) co_return co_await send(delivery);

  // The id is written down beside the stream, so that the first words do not wait for the disk.
  TaskGroup recording(client_.environment);
  std::optional<Error> unrecorded;
  Signal named;
  decoder_.on_created = [&] {
    named.set();
    Json ticket;
    if (const auto position = decoder_.position(); position && delivery.background) {
      ticket = {{"response", decoder_.id()}, {"after", *position}};
    }
    recording.start_now([&, ticket]() -> Task<> { unrecorded = co_await attempt(record(delivery.store, ticket)); });
  };
  TaskGroup sending(client_.environment);
  std::optional<Error> error;
  Signal ended;
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  sending.start_now([&]() -> Task<> {
    error = co_await attempt(send_and_follow(delivery));
    ended.set();
    named.set();
  });
  const std::optional<Error> cancellation = co_await attempt(ended.wait());
  const bool is_given_up_unnamed = cancellation && !named.is_set();
  if (is_given_up_unnamed) {
    const Alarm impatience(client_.environment.clock(), patience_for_id, [&named] { named.set(); });
    co_await named.wait_uninterrupted();
  }
  sending.cancel_all();
  co_await sending.join();
  decoder_.on_created = nullptr;
  co_await recording.join();
  // Its conversation may have been deleted by now, with all that was listed then.
  if (is_given_up_unnamed && delivery.store && !decoder_.id().empty())
    client_.remote.abandon(*call_.continuity(), {response_object(decoder_.id())});
  co_await boost::asio::this_coro::throw_if_cancelled(true);
  if (cancellation) throw Error(*cancellation);
  if (error || unrecorded) throw Error(error ? *error : *unrecorded);
}

Task<> Generation::resume(const Json& ticket) {
  const auto after = ticket.at("after").get<std::int64_t>();
  decoder_.pick_up(ticket.at("response").get<std::string>(), after);
  co_await follow(client_.service.resume_response(decoder_.id(), after, decoder_));
}

Task<> Generation::record(bool is_stored, Json ticket) {
  Continuity& turn = *call_.continuity();
  if (is_stored) co_await RemoteList::add(turn, response_object(decoder_.id()));
  if (!ticket.is_null()) co_await turn.save_ticket(ticket);
}

Task<> Generation::send(const Delivery& delivery) {
  if (call_.lacks_history()) throw Error(Errc::stream_broken, "the reply broke off, and has to be asked for again");
  std::string body = client_.encoder.encode(call_.request(), delivery, call_.field_changes());
  return delivery.over_socket
             ? client_.sockets.create_response(std::move(body), delivery.previous_response, decoder_, call_.trace())
             : client_.service.create_response(std::move(body), !delivery.conversation.empty(), decoder_,
                                               call_.trace());
}

Task<> Generation::send_and_follow(const Delivery& delivery) {
  co_await (delivery.background ? follow(send(delivery)) : send(delivery));
}

Task<> Generation::follow(Task<> first) {
  std::optional<Error> error = co_await attempt(std::move(first));
  std::optional<std::int64_t> reached;
  for (int tries = 0; error && error->retryable() && !decoder_.has_ended() && !decoder_.id().empty(); ++tries) {
    const std::optional<std::int64_t> position = decoder_.position();
    if (std::exchange(reached, position) != position) tries = 0;
    if (!position || tries == max_reconnections) break;
    const auto reconnect = [&]() -> Task<> {
      Environment& environment = client_.environment;
      if (const auto delay = tries == 0 ? std::nullopt : retry_delay(*error, tries - 1, tries, environment.random())) {
        co_await environment.clock().sleep(*delay);
      }
      co_await client_.service.resume_response(decoder_.id(), *position, decoder_);
    };
    error = co_await attempt(reconnect());
  }
  if (!error) co_return;
  if (decoder_.has_ended() || decoder_.id().empty()) throw Error(*error);
  cancel_in_background();
  if (!reached || error->code() == Errc::cancelled || error->code() == Errc::too_large) throw Error(*error);
  throw Error(Errc::stream_broken, fmt::format("the reply broke off, and could not be resumed: {}", error->what()));
}

void Generation::cancel_in_background() {
  // If this fails, the response merely runs to its end.
  call_.continuity()->in_background(
      [&service = client_.service, id = decoder_.id()]() -> Task<> { co_await attempt(service.cancel_response(id)); });
}

}  // namespace confab::openai_responses
