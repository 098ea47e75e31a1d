#pragma once

#include "bot/responses/response.hpp"

/// OpenAI's objects, as JSON.
namespace confab::openai {

/// `as_begun` gives a reply's text or a call as it is before its first piece.
std::string item_json(const Item& item, bool as_begun = false);
/// The `output_text` part.
std::string text_part_json(std::string_view text, const std::vector<SentFile>& cited = {});
/// The `summary_text` part.
std::string summary_part_json(std::string_view text);
/// The annotation for the file at `index`.
std::string citation_json(const std::vector<SentFile>& cited, std::size_t index);
/// For `confab.files`.
Json sent_files_json(const Response& response);
/// `as_begun` gives it as it was before any output.
std::string response_json(const Response& response, bool as_begun = false);

}  // namespace confab::openai
