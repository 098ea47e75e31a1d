#pragma once

#include <confab/quote.hpp>
#include <cstddef>
#include <set>
#include <string_view>
#include <vector>

#include "engine/hooks/turn_state.hpp"
#include "log/files/uses.hpp"

/// A document that a request does not show whole is shown by passages.
namespace confab {

/// Those that `view` only names, and those that came before its first message. Newest first, and none twice.
Task<std::vector<FileUse>> documents_not_shown(TurnState& turn, const Request& view);

/// The texts of sent files that the window's notes and results quote, from record `first` on.
std::set<Scope> files_quoted_in(const Window& window, const Scope& conversation, Seq first);
void add_files_quoted(const std::vector<Quote>& quotes, const Scope& conversation, std::set<Scope>& texts);

/// The passages of `documents` that bear on the turn's message, and the beginning and samples of those that it brings.
/// Empty if there are none, or if the message has its note or has been sent.
Task<QuotingText> note_of_passages(TurnState& turn, const Request& view, std::vector<FileUse> documents);

/// Adds a line, which goes whole once its source is erased. As a JSON string, no text can pass for more.
void add_passage_line(QuotingText& text, const Attachment& file, std::string_view place, const Quotable& passage);

/// What fills about a fifth of the model's room.
std::size_t bytes_for_passages(const Model& model);

}  // namespace confab
