#pragma once

#include <confab/provider.hpp>
#include <string>
#include <vector>

#include "models/request/token_scale.hpp"

/// The last step before a provider. Whatever the history holds and the plugins did, its result is valid and fits.
/// It is a pure function, so the same view gives the same request after a restart.
namespace confab {

constexpr std::string_view interrupted_result = "interrupted, outcome unknown";

/// Whom a request is for.
struct Target {
  const Model& model;
  const ProviderRules& rules;
  /// The message that opened the current turn, with the parts of those that joined. It is sent even if the view has
  /// lost it.
  Message prompt;
  /// The most tokens that the request may take.
  std::int64_t room = 0;
  TokenScale scale;
  std::vector<Omission> omissions;
};

struct FittedRequest {
  Request request;
  /// If older turns had to be dropped, the number of the oldest message that is left.
  Seq cut_at = 0;
  /// What had to be given up, in words.
  std::vector<std::string> losses;
  /// The first message is the summary.
  bool has_summary = false;
  bool has_excerpts = false;
  /// If documents had to be left as their names, the number of the record before which they were.
  Seq documents_cut_at = 0;
};

/// Throws `context_overflow` if even the system prompt, the tools and an excerpt of the prompt do not fit.
FittedRequest final_pass(const Request& view, const Target& target);

/// Its first half: the messages, made valid for the target.
std::vector<Message> repair(const std::vector<Message>& messages, const Target& target);

/// Whether it is a tool's result, or a user's message in which `repair` has put what a tool gave.
bool is_from_tool(const Message& message);

/// Whether it is a stored message that the user wrote.
bool is_users_own(const Message& message);

/// The index of the first message of the turn that `prompt` opened.
std::size_t current_turn_start(const std::vector<Message>& messages, const Message& prompt);

/// Drops the `count` oldest messages, and the results that this orphans, but nothing of the current turn. Returns the
/// number of the oldest stored message that is left, or 0 if nothing was dropped.
Seq drop_oldest(std::vector<Message>& messages, std::size_t count, const Message& prompt);

/// Drops the stored messages numbered below `first`.
void drop_before(std::vector<Message>& messages, Seq first);

}  // namespace confab
