#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "models/providers/endpoint.hpp"
#include "models/wire/json_view.hpp"

namespace confab::openai_responses {

/// A remote object's name is its path below the service's URL.
std::string response_object(std::string_view id);
std::string conversation_object(std::string_view id);

/// The HTTP routes of the Responses and Conversations APIs.
class Service {
 public:
  Service(Environment& environment, const Endpoint& endpoint, JsonReader& reader)
      : environment_(environment), endpoint_(endpoint), reader_(reader) {}

  /// One that is `in_conversation` adds its input there, and so is never sent twice.
  Task<> create_response(std::string body, bool in_conversation, EventDecoder& decoder, TraceContext trace) const;
  /// Streams the events of a background response that follow the one numbered `after`.
  Task<> resume_response(std::string id, std::int64_t after, EventDecoder& decoder) const;
  Task<> cancel_response(std::string id) const;

  /// Returns the id of a new, empty one.
  Task<std::string> create_conversation() const;
  Task<> add_items(std::string conversation, std::string batch) const;
  /// Empty if it has none.
  Task<std::string> last_item_id(std::string conversation) const;

  /// Deletes a response, or a conversation with its items. What is already gone counts as deleted.
  Task<> remove(std::string object) const;

  /// Runs `request` again, a few times, for as long as it finds its conversation locked.
  Task<> when_unlocked(std::function<Task<>()> request) const;

 private:
  [[nodiscard]] HttpRequest request(std::string method, const std::string& route, std::string_view query = {},
                                    std::string body = {}) const;
  /// Returns the response's body.
  Task<std::string> call(HttpRequest request) const;
  Task<std::vector<std::string>> newest_item_ids(std::string object, int limit) const;
  Task<> remove_items(std::string object) const;

  Environment& environment_;
  const Endpoint& endpoint_;
  JsonReader& reader_;
};

}  // namespace confab::openai_responses
