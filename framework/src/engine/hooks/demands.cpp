#include "engine/hooks/demands.hpp"

namespace confab {
namespace {

/// A client that goes on with a parked turn sends settings of its own.
bool has_reply_since_settings(TurnRecords turn) {
  for (auto record = turn.rbegin(); record != turn.rend() && record->as<TurnSettings>() == nullptr; ++record) {
    if (record->as<Message>() != nullptr && record->as<Message>()->role() == Role::assistant) return true;
  }
  return false;
}

}  // namespace

void add_demands(const TurnState& turn, Request& view) {
  const auto* settings = last_of<TurnSettings>(turn.records());
  if (settings != nullptr && settings->output) view.output = settings->output;
  if (!view.output) view.output = turn.bot.config.output;
  if (settings != nullptr && settings->required_call && !has_reply_since_settings(turn.records()))
    view.required_call = settings->required_call;
}

}  // namespace confab
