#pragma once

#include <confab/network.hpp>
#include <deque>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "unit/test_bot.hpp"

namespace confab::testing {

/// The gateway's end of one connection.
struct Line {
  HttpRequest request;
  std::vector<Json> sent;
  std::deque<std::string> unread;
  bool is_over = false;
  std::optional<int> close_code;
  Signal changed;

  /// The types of the frames that the client sent.
  [[nodiscard]] Texts types() const;
};

/// A bot whose models are on a gateway that the test plays, frame by frame, on the fake clock.
class GatewayRig : private Network {
 public:
  /// What a request for a connection meets.
  struct Answer {
    /// Else it is greeted.
    std::optional<int> status;
    std::optional<Errc> error;
    Json last_seq;
    /// Whether the greeting names the latest request as running.
    bool is_running = false;
  };

  GatewayRig();
  /// Starts the bot with the model `main`, whose entry gets `more`; `rest` follows it in the file.
  void start(const std::string& more = "model: auto, max_context: 8000", const std::string& rest = "");

  /// Begins a turn, and runs until the bot waits for the gateway.
  void ask(const std::string& text, const std::string& conversation = "default");
  /// Sends a frame on the latest connection.
  void tell(const Json& frame);
  /// Sends an event of the latest request.
  void event(std::int64_t seq, const std::string& type, Json fields = Json::object());
  void delta(std::int64_t seq, const std::string& text) { event(seq, "text.delta", {{"text", text}}); }
  void complete(std::int64_t seq, const std::string& reason = "end", std::int64_t input_tokens = 0);
  /// A whole turn of two events.
  void converse(const std::string& text, std::int64_t seq, std::int64_t input_tokens = 0);
  void drop(std::optional<int> close_code = {});
  void pass(Duration time);

  [[nodiscard]] Line& line() { return *lines.back(); }
  /// The latest turn's, which must have ended.
  [[nodiscard]] const Outcome& outcome() const;
  [[nodiscard]] bool is_waiting() const { return !outcome_->has_value(); }

  std::deque<Answer> answers;
  /// Null for none.
  Json catalog;
  std::vector<HttpRequest> fetched;
  std::vector<Time> connect_times;
  std::vector<std::shared_ptr<Line>> lines;
  /// Each `turn.start`.
  std::vector<Json> turns;
  TestBot bot;

 private:
  class Socket;

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override;
  Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) override;

  std::shared_ptr<std::optional<Outcome>> outcome_;
  int sessions_ = 0;
};

}  // namespace confab::testing
