#pragma once

#include <confab/network.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/providers/endpoint.hpp"
#include "models/providers/openai_responses/decoder.hpp"

namespace confab::openai_responses {

/// The WebSocket transport. A socket carries one response at a time, since the only way to cancel one is to close it.
/// So calls that follow each other share one socket, and calls that overlap open more.
class SocketPool {
 public:
  SocketPool(Environment& environment, const Endpoint& endpoint) : environment_(environment), endpoint_(endpoint) {}

  /// Sends a `response.create` event, if it can on the socket whose cache holds the response `previous`, and returns
  /// once the reply is whole. After `stream_broken` the event may or may not have been accepted.
  /// The protocol has no place for `trace` but the headers that open a socket.
  Task<> create_response(std::string event, std::string previous, Decoder& decoder, TraceContext trace);
  Task<> close();

 private:
  struct Line {
    std::unique_ptr<WebSocket> socket;
    Time opened;
    std::string latest_response;
    /// The service has said that its time is up.
    bool has_expired = false;
  };

  Task<Line> open(TraceContext trace);
  /// Without a socket if none is idle.
  Line take_idle(std::string_view previous);
  Task<> converse(Line& line, std::string_view event, Decoder& decoder) const;

  Environment& environment_;
  const Endpoint& endpoint_;
  std::vector<Line> idle_;
};

}  // namespace confab::openai_responses
