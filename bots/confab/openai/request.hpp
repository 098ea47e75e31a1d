#pragma once

#include <confab/message.hpp>
#include <confab/model.hpp>
#include <confab/text.hpp>
#include <confab/turn.hpp>
#include <optional>
#include <string>

#include "openai/fields.hpp"
#include "openai/file_ids.hpp"
#include "serve/call.hpp"

namespace confab::openai {

/// `conversation` is an id, or an object with one.
std::optional<std::string> read_conversation_id(Fields& body);

/// Both throw a 400 that names the first field which is wrong, or without which the answer would be.
TurnRequest read_response_request(Json json, std::optional<std::string_view> idempotency_key,
                                  const FilesById& files = {});
TurnRequest read_chat_request(const Json& json, const FilesById& files = {});

// The messages of a request, in either of OpenAI's forms.

/// A string, or an array of items.
Input read_items(Fields& body, const char* name, const FilesById& files);
/// Chat's `messages`.
Input read_chat_messages(Fields& body, const FilesById& files);

/// The fields of a request that steer the model, but for its limit on output. Either route takes those of both.
Sampling read_sampling(Fields& body);
/// For `TurnRequest::reasoning_summary`.
std::optional<std::string> read_reasoning_summary(Fields& body, bool is_chat);

/// `text.format`, or Chat's `response_format`, in which the schema `is_nested`.
void read_output_format(Fields format, bool is_nested, TurnRequest& request);

/// What a request takes from the store.
struct Referred {
  std::vector<Copy> copies;
  FilesById files;
};

/// Replaces each `item_reference` in the array `name` of `body` with the caller's own stored item of that id. One to an
/// item of the chain or conversation that `body` continues stays as it is. Throws a 404 for an unknown id.
Task<Referred> fill_in_references(serve::Call& call, Json& body, const char* name);

}  // namespace confab::openai
